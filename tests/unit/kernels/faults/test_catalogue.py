"""That the self-test's faults apply, and what counts as a catch."""

from collections import Counter
from dataclasses import replace
from functools import cache
from importlib import import_module

import pytest

from lanewise.kernels.faults import catalogue
from lanewise.kernels.faults.fault import Edit, NotPlanted, Outcome
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Status
from lanewise.support.registry import static_target
from lanewise.support.suite_names import suites_folder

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
        device = replace(static_target(target)[1], guest_dialects=("triton",))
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
