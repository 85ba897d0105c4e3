"""One bad kernel is one failure, of the right kind, and the next case passes."""

import shlex

import pytest

KINDS = {
    "syntax": ("compile", "undeclared_thing"),
    "too_few": ("launch", "takes 2 arguments, but got 1"),
    "too_many": ("launch", "takes 2 arguments, but got 3"),
    "too_few_behind_a_macro": ("launch", "takes 3 arguments, but got 2"),
    "scalar_for_buffer": ("launch", "got a scalar of int32"),
    "wider_elements": ("launch", "got a buffer of int64"),
    "bare_number": ("error", "bare Python int"),
    "past_the_end": ("overrun", "element 32 of argument 2, which has 32 elements"),
    "before_the_start": ("overrun", "element -1 of argument 2"),
    "into_an_input": ("overrun", "argument 1, which is an input"),
    "trap": ("crash", "k"),
    "wild_write": ("crash", "kernel k"),
    "hang": ("timeout", "more than 2 s"),
    "wrong": ("mismatch", "expected 5 (0x00000005), got 6 (0x00000006)"),
    "unwritten": ("unwritten", "1 of 32 compared elements were never written"),
}


@pytest.fixture(scope="module", params=["host:32", "sycl:cpu", "cuda"])
def faulty(request, shared_project, need):
    need(request.param)
    return shared_project.run(shared_project.sample("faults"), "--device", request.param, "--timeout", "2")


@pytest.mark.parametrize("fault", KINDS)
def test_a_fault_fails_alone(faulty, fault):
    bad, (kind, words) = faulty.cases[f"test_fault[{fault}-bad]"], KINDS[fault]
    assert (bad["status"], bad["kind"]) == ("fail", kind)
    assert words in bad["detail"]
    assert faulty.cases[f"test_fault[{fault}-good]"]["status"] == "pass"


def test_poison_is_a_failure_only_where_nothing_wrote_it(faulty):
    assert faulty.cases["test_writes_the_poison"]["status"] == "pass"
    assert faulty.cases["test_leaves_the_poison"]["kind"] == "unwritten"
    assert faulty.cases["test_leaves_poison_within_the_bound"]["kind"] == "unwritten"


def test_poison_does_not_pass_for_zero(faulty):
    assert faulty.cases["test_adds_to_the_poison"]["status"] == "fail"


def test_a_crash_does_not_blame_the_vendor(faulty):
    assert "bug report" not in faulty.cases["test_fault[wild_write-bad]"]["detail"]


def test_what_a_kernel_prints_shows_with_its_failure(faulty):
    assert "lane 3 speaks" in faulty.output


def test_the_run_is_complete_and_failed(faulty):
    assert (faulty.code, faulty.complete) == (1, True)
    assert faulty.cases["test_fault[syntax-bad]"]["execution"] == "compiled"


def test_the_printed_command_reruns_just_that_case(faulty, shared_project):
    failed = faulty.cases["test_fault[wrong-bad]"]
    assert f"seed: 0\nrerun: {failed['rerun']}" in faulty.output
    again = shared_project.run(*shlex.split(failed["rerun"])[2:])
    assert [(case["id"], case["detail"]) for case in again.cases.values()] == [(failed["id"], failed["detail"])]
