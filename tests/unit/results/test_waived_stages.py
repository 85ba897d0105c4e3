"""A waiver or a known issue covers only the chains that it speaks of."""

from dataclasses import replace

import pytest

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status
from lanewise.results.waivers import parse_waiver, shipped_waivers, waived, with_likely_cause

IN_ASSEMBLER = "regress/test_found.py::test_found[program=negated.s16_to_s32-level=default]"
IN_FRONT_END = "regress/test_found.py::test_found[program=signed_zero.min_f32-level=default]"


def chain(text):
    front, *last = (CompilerInfo(*stage.split(), "", "", "") for stage in text.split(", "))
    front = replace(front, default=front.name == "nvrtc")
    return front.before(*last) if last else front.with_stages()


def failure(id):
    return Case(id=id, device="cuda", target="cuda/sm_90", status=Status.FAIL, execution=None, kind=Kind.MISMATCH)


@pytest.mark.parametrize(
    ("stages", "known"),
    [
        ("nvrtc 13.0.88", {IN_ASSEMBLER, IN_FRONT_END}),
        ("nvcc 13.0.88, ptxas 13.0.88", {IN_ASSEMBLER, IN_FRONT_END}),
        ("clang 22.1.8, ptxas 13.0.88", {IN_ASSEMBLER, IN_FRONT_END}),
        ("nvrtc 13.0.88, ptxas 14.0.1", {IN_FRONT_END}),
        ("nvrtc 13.0.88, driver 580", {IN_FRONT_END}),
        ("nvcc 13.0.88, ptxas 14.0.1", {IN_FRONT_END}),
        ("clang 23.1.0, ptxas 13.0.88", set()),
    ],
)
def test_a_new_stage_has_to_show_a_bug_again(stages, known):
    results = [waived(failure(id), chain(stages), shipped_waivers()) for id in (IN_ASSEMBLER, IN_FRONT_END)]
    assert {case.id for case in results if case.status is Status.KNOWN} == known


def test_behind_another_front_end_a_ptx_case_is_known_only_by_its_wrong_values():
    case = failure("regress/test_known.py::test_example[example=lost_rounding.toward_zero-level=default]")
    (issue,) = (waiver for waiver in shipped_waivers() if case.id in waiver.cases)
    same, other = (replace(case, wrong_sha256=start.ljust(64, "0")) for start in (issue.wrong_sha256[0], ""))
    assert issue.covers(other, chain("nvrtc 13.0.88"))
    assert issue.covers(same, chain("clang 22.1.8, ptxas 13.0.88"))
    assert not issue.covers(other, chain("clang 22.1.8, ptxas 13.0.88"))
    assert not issue.covers(same, chain("clang 22.1.8, ptxas 14.0.1"))


def test_a_known_issue_gives_its_stage_and_a_like_failure_only_a_likely_cause():
    known = with_likely_cause(failure(IN_ASSEMBLER), chain("nvrtc 13.0.88"))
    alike = with_likely_cause(failure(IN_ASSEMBLER), chain("nvrtc 13.0.88, driver 580"))
    assert (known.stage, known.likely_cause) == ("assembler", None)
    assert (alike.stage, "widened without its sign" in alike.likely_cause) == (None, True)


@pytest.mark.parametrize(
    ("written", "stages", "covers"),
    [
        ("nvrtc>=13", "nvcc 13.0.88, ptxas 13.0.88", False),
        (">=13", "nvcc 13.0.88, ptxas 13.0.88", False),
        (">=13", "nvrtc 12.9.86, ptxas 13.0.88", False),
        (">=13", "nvrtc 13.0.88", True),
        ("ptxas>=13", "clang 22.1.8, ptxas 13.0.88", True),
        ("ptxas>=13", "nvrtc 13.0.88", False),
    ],
)
def test_a_waiver_for_one_compiler_never_covers_another(written, stages, covers):
    entry = {"case": "*", "target": "cuda/*", "compiler": written, "kind": "mismatch", "reason": "reported"}
    assert parse_waiver(entry, origin="user").covers(failure("test_a.py::test_a"), chain(stages)) == covers
