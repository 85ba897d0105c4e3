from dataclasses import replace

import pytest

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Kind, UsageError
from lanewise.results.records import Case, Status
from lanewise.results.waivers import parse_waiver, shipped_waivers, waived

ENTRY = {"case": "warp/t.py::t[x=*-size=64]", "target": "sycl/*", "compiler": "acme>=2,<=3.1", "kind": "mismatch"}
FAILED = Case("warp/t.py::t[x=gt-size=64]", "sycl:cpu", "sycl/cpu", Status.FAIL, kind=Kind.MISMATCH)
COMPILER = CompilerInfo("acme", "3.1", "", "", "")


@pytest.mark.parametrize(
    ("case", "compiler", "status"),
    [
        ({}, {}, "known"),
        ({"kind": Kind.CRASH}, {}, "fail"),
        ({"id": "warp/t.py::t[x=gt-size=32]"}, {}, "fail"),
        ({"target": "cuda/sm_90"}, {}, "fail"),
        ({}, {"version": "3.1.1"}, "fail"),
        ({}, {"name": "pocl"}, "fail"),
        ({"status": Status.PASS, "kind": None}, {}, "pass"),
    ],
)
def test_a_waiver_covers_only_what_it_names(case, compiler, status):
    waiver = parse_waiver(ENTRY | {"ticket": "T-1"}, origin="shipped")
    assert waived(replace(FAILED, **case), replace(COMPILER, **compiler), [waiver]).status == status


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "a reason or a ticket"),
        ({"reason": "r", "compiler": ">=2"}, "must be closed"),
        ({"reason": "r", "kind": "mismach"}, "did you mean 'mismatch'"),
        ({"raeson": "r"}, "did you mean 'reason'"),
    ],
)
def test_a_loose_waiver_is_refused(change, words):
    with pytest.raises(UsageError, match=words):
        parse_waiver(ENTRY | change, origin="shipped")


def test_shipped_waivers_name_their_compiler():
    assert all(releases.name for waiver in shipped_waivers() for releases in waiver.compilers)


def test_a_known_issue_runs_is_named_and_fails_only_when_strict(project):
    # A real bug may come and go with the processor, so this waives one of the stand-in's.
    project.install_stand_in()
    entry = {"case": "warp/*", "target": "standin/*", "compiler": "==1.0", "kind": "unwritten", "reason": "it is idle"}
    project.ship_waiver(entry)
    case = "warp/test_masks.py::test_numbering[size=32]"
    run = project.run(case, "--device", "standin", "-p", "known")
    assert (run.code, run.lines[1]["status"], run.lines[1]["kind"]) == (0, "known", "unwritten")
    assert run.lines[1]["waiver"] == entry | {"origin": "shipped"}
    assert f"known issue: it is idle\n  standin  {case}" in run.output
    strict = project.run(case, "--device", "standin", "-p", "known", "--strict")
    assert (strict.code, strict.lines[1]["status"]) == (1, "fail")
