"""`lanewise selftest`: that its faults are caught, and that nothing else counts as a catch."""

import json
from collections import Counter

import pytest

from lanewise.kernels.faults import catalogue

FAULTS = {fault.name: fault for fault in catalogue()}


def trials(project, out="out"):
    lines = [json.loads(line) for line in (project.folder / out / "selftest.jsonl").read_text().splitlines()]
    return {line["fault"]: line for line in lines if line["type"] == "fault"}


def outcomes(project):
    return {name: trial["outcome"] for name, trial in trials(project).items()}


def selftest(project, *arguments):
    return project.lanewise("selftest", "--device", "host:32", "--out", "out", *arguments)


@pytest.mark.parametrize("device", ["host:32", "cuda"])
def test_every_fault_is_caught_and_none_disturbs_the_device_unasked(project, need, device):
    need(device)
    run = project.lanewise("selftest", "--device", device, "--out", "out")
    counts = Counter(outcomes(project).values())
    assert (run.code, counts["caught"] >= 40, counts.keys() <= {"caught", "inexpressible"}) == (0, True, True), (
        run.output
    )
    assert FAULTS.keys() - trials(project).keys() == {"crash", "hang"}


def test_crashes_and_hangs_are_planted_only_on_request(project, host):
    refused = selftest(project, "hang")
    assert (refused.code, "needs --crashes-and-hangs" in refused.output) == (4, True)
    assert selftest(project, "crash", "hang", "--crashes-and-hangs").code == 0
    assert {name: trial["kind"] for name, trial in trials(project).items()} == {"crash": "crash", "hang": "timeout"}


def test_a_weakened_check_leaves_survivors(project, host):
    project.write(
        "weakened.py",
        """
        import sys
        import lanewise
        from lanewise.commands import main
        from lanewise.execute.arena import Arena

        exact = lanewise.assert_exact
        lanewise.assert_exact = lambda got, wanted, where: exact(got, wanted, where=where & (wanted != 0))
        Arena.check_guards = lambda self, after: None
        sys.exit(main())
        """,
    )
    faults = ("zero-sign-lost", "overrun", "wrong-lane")
    run = project.module("weakened", "selftest", *faults, "--device", "host:32", "--out", "out")
    assert outcomes(project) == {"zero-sign-lost": "survived", "overrun": "survived", "wrong-lane": "caught"}
    assert (run.code, "FAILED: 2 of 3 faults not caught" in run.output) == (1, True)


@pytest.mark.parametrize(
    ("rewrite", "words"),
    [
        ("sed 's/lane == 5/no_such_name/'", "expected mismatch, but got compile"),
        ("sed 's/y.thread. = result/y[thread] = ~result/'", "does not pass even without the fault"),
    ],
)
def test_a_failure_that_is_not_the_fault_s_doing_is_no_catch(project, host, rewrite, words):
    run = selftest(project, "wrong-lane", "--toolchain", project.toolchain("buggy", rewrite=rewrite))
    assert (run.code, outcomes(project), words in run.output) == (1, {"wrong-lane": "undecided"}, True), run.output


def test_a_self_test_that_can_plant_nothing_is_not_accepted(project, host):
    run = selftest(project, "transpose-dropped")
    assert (run.code, outcomes(project)) == (6, {"transpose-dropped": "inexpressible"})
    assert "needs sm_75" in trials(project)["transpose-dropped"]["detail"]


def test_its_report_is_kept_and_is_never_taken_for_a_run_s_results(project, host):
    assert selftest(project, "wrong-lane").code == 0
    assert selftest(project, "overrun").code == 4
    assert project.lanewise("selftest", "overrun", "--device", "cuda:99", "--out", "out", "--overwrite").code == 6
    assert outcomes(project) == {"wrong-lane": "caught"}
    assert [project.lanewise("diff", path, path).code for path in ("out", "out/selftest.jsonl")] == [4, 4]


def test_faults_are_listed_and_a_misspelt_one_is_refused(project):
    listed = project.lanewise("selftest", "--list", "layout").output.splitlines()
    assert [line.split()[0] for line in listed] == [name for name, fault in FAULTS.items() if fault.suite == "layout"]
    misspelt = project.lanewise("selftest", "wrong-lame")
    assert (misspelt.code, "did you mean 'wrong-lane'?" in misspelt.output) == (4, True)
