"""`lanewise selftest`: that its faults apply and are caught, and that nothing else counts as a catch."""

import json
from collections import Counter
from dataclasses import replace
from functools import cache
from importlib import import_module

import pytest

from lanewise.kernels.faults import catalogue
from lanewise.kernels.faults.fault import Edit, NotPlanted, Outcome
from lanewise.model.errors import Kind
from lanewise.plugin.targets import suites_folder
from lanewise.results.records import Case, Status
from lanewise.support.registry import static_target

FAULTS = {fault.name: fault for fault in catalogue()}
TARGETS = ("sm_75", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100", "gfx1201", "pvc", "dg2", "host:32", "host:64")


@cache
def standard_kernels(files, test):
    kernels = {}
    for path in sorted(suites_folder().glob(files)):
        if function := getattr(import_module(f"lanewise.suites.{path.parent.name}.{path.stem}"), test, None):
            for row in function.lanewise_cases.rows("standard"):
                kernels[f"{path.parent.name}/{path.name}::{test}[{row.id}]"] = row.parameters.kernel
    return kernels


def plant(fault, device):
    kernels = standard_kernels(*fault.cases[0].partition("[")[0].split("::"))
    case, planted = fault.plant(kernels, device)
    return kernels[case], planted


def refusal(fault, device):
    try:
        plant(fault, device)
    except NotPlanted as why:
        return why
    return None


def test_every_fault_applies_wherever_it_can_be_expressed():
    nowhere = set(FAULTS)
    for target in TARGETS:
        device = static_target(target)[1]
        refused = {name: why for name, fault in FAULTS.items() if (why := refusal(fault, device))}
        assert {name: why.reason for name, why in refused.items() if why.outcome is Outcome.UNDECIDED} == {}, target
        assert sum(not fault.disruptive for name, fault in FAULTS.items() if name not in refused) >= 40, target
        nowhere &= refused.keys()
    assert nowhere == set()


def test_no_two_faults_are_alike():
    for keys in ([fault.name for fault in catalogue()], [(each.cases, *each.edits.values()) for each in catalogue()]):
        assert [key for key, count in Counter(keys).items() if count > 1] == []


def test_planting_leaves_the_real_kernel_and_its_cache_key_alone():
    device = static_target("sm_90")[1]
    kernel, planted = plant(FAULTS["wrong-lane"], device)
    sound, faulty = (each._source(device, "sm_90") for each in (kernel, planted))
    assert ("planted" in sound.body, "lane == 5" in sound.body, "lane == 5" in faulty.body) == (False, False, True)
    assert sound.key != faulty.key


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"edits": {"cuda": Edit("no such text", "")}}, "the edit changes nothing"),
        ({"edits": {"cuda": Edit("thread", "thread")}}, "the edit changes nothing"),
        ({"cases": ("warp/test_shuffle.py::test_idx[type=gone]",)}, "has no case"),
    ],
)
def test_a_fault_that_has_gone_stale_is_undecided(change, words):
    why = refusal(replace(FAULTS["wrong-lane"], **change), static_target("sm_90")[1])
    assert (why.outcome, words in why.reason) == (Outcome.UNDECIDED, True)


def test_only_the_expected_failure_of_a_case_that_passed_is_a_catch():
    results = [Case("id", "d", "t", status, kind=kind) for status in Status for kind in (None, *Kind)]
    caught = [
        (unplanted.status, planted.status, planted.kind)
        for unplanted in results
        for planted in results
        if FAULTS["wrong-lane"].judge(unplanted, planted)[0] is Outcome.CAUGHT
    ]
    assert set(caught) == {(Status.PASS, Status.FAIL, Kind.MISMATCH)}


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
