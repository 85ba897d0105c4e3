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
