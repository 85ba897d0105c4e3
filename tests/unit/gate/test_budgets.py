"""What a diff says of costs, and when a budget blocks."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from lanewise.gate.diff import Verdict, compare
from lanewise.model.errors import Kind, UsageError
from lanewise.reports import json_diff, output
from lanewise.reports.content import report_diff
from lanewise.results.budget import parse_budget
from lanewise.results.compile_time import Build, CompileTally, CompileTime
from lanewise.results.reader import Run
from lanewise.results.records import Case, Execution, Status

HEADER = {"command": "build", "devices": [{"name": "sm_90", "target": "cuda/sm_90"}]}


def run(*costs, seconds=None, reused=0, name="t.py::{}"):
    cases = [
        Case(name.format(number), "sm_90", "cuda/sm_90", Status.PASS, Execution.COMPILED, cost=cost)
        for number, cost in enumerate(costs)
    ]
    time = seconds and CompileTime({"nvcc": seconds - 1, "ptxas": 1}, 1, reused, not reused)
    return Run(Path("run"), HEADER, cases, 0, compile_time=time)


def diff(old, new, **budget):
    return compare(old, new, (), date.today(), parse_budget(budget))


@pytest.mark.parametrize(
    ("limit", "old", "most"), [(0, 0, 0), (4, 8, 12), ("4", 8, 12), ("10%", 70, 77), (" 2.5 % ", 40, 41), ("50%", 0, 0)]
)
def test_a_budget_allows_just_its_growth(limit, old, most):
    within, beyond = (
        diff(run({"registers": old}), run({"registers": new}), registers=limit) for new in (most, most + 1)
    )
    assert (within.verdict, within.costs.budget) == (Verdict.ACCEPTED, {"registers": "met"})
    assert (beyond.verdict, beyond.costs.budget) == (Verdict.BLOCKED, {"registers": "exceeded"})
    assert beyond.reasons[0].endswith(f"t.py::0 on cuda/sm_90: from {old} to {most + 1}")


def test_with_no_budget_the_largest_changes_inform():
    result = diff(run(*[{"code_bytes": 100}] * 30), run(*({"code_bytes": 100 + (-1) ** n * n} for n in range(30))))
    assert result.verdict is Verdict.ACCEPTED
    assert [change.id for change in result.costs.changes] == [f"t.py::{n}" for n in range(29, 19, -1)]


def test_every_case_over_budget_is_listed_though_others_shrank_more():
    old, new = run(*[{"registers": 99}] * 40), run(*[{"registers": 100}, {"registers": 9}] * 20)
    assert [change.new for change in diff(old, new, registers=0).costs.changes] == [100] * 20


@pytest.mark.parametrize("other", [None, {"registers": 8}])
def test_a_cost_that_a_run_lacks_is_unchecked(other):
    result = diff(run({"spill_bytes": 0}, other), run({"spill_bytes": 0}, {"spill_bytes": 64}), spill_bytes=0)
    assert (result.verdict, result.costs.budget) == (Verdict.ACCEPTED, {"spill_bytes": "unchecked"})
    assert result.warnings[0].startswith("the budget for spill_bytes is unchecked: 1 of 2 cases lack that cost")


def test_a_fix_that_lets_a_test_reach_more_kernels_is_not_over_budget():
    old, new = run({"code_bytes": 32}), run({"code_bytes": 64})
    old.cases[0] = replace(old.cases[0], status=Status.FAIL, kind=Kind.MISMATCH)
    result = diff(old, new, code_bytes="10%")
    assert (result.verdict, result.costs.budget) == (Verdict.ACCEPTED, {"code_bytes": "unchecked"})


@pytest.mark.parametrize(
    ("new", "state"),
    [
        ({"seconds": 15}, "met"),
        ({"seconds": 15.1}, "exceeded"),
        ({"seconds": 99, "reused": 1}, "unchecked"),
        ({}, "unchecked"),
    ],
)
def test_compile_time_is_judged_between_cold_runs(new, state):
    result = diff(run(None, seconds=10), run(None, **new), compile_seconds="50%")
    assert result.costs.budget == {"compile_seconds": state}
    assert (result.verdict is Verdict.BLOCKED) == (state == "exceeded")
    assert any("compile_seconds is unchecked" in warning for warning in result.warnings) == (state == "unchecked")


def test_a_module_counts_once_and_only_if_the_run_built_it():
    tally = CompileTally()
    tally.add([Build("a", {"nvcc": 2, "ptxas": 1}, 0), Build("b", {"nvcc": 3}, 0), Build("a", {"nvcc": 2}, 0)])
    assert tally.result() == CompileTime({"nvcc": 5, "ptxas": 1}, 2, 0, cold=True)
    tally.add([Build("c", {"nvcc": 7}, 3600)])
    assert tally.result() == CompileTime({"nvcc": 5, "ptxas": 1}, 2, 1, cold=False)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"spills": 0}, "spill_bytes"),
        ({"registers": -1}, "0 or more"),
        ({"registers": 0.1}, "whole number, or a percentage"),
        ({"registers": True}, "not True"),
        ({"code_bytes": "1,5%"}, "1,5%"),
        ({"compile_seconds": float("inf")}, "not inf"),
        ([{"registers": 1}], "expected a table"),
    ],
)
def test_a_mistake_names_its_cause(table, message):
    with pytest.raises(UsageError, match=rf"\[budget\].*{message}"):
        parse_budget(table)


def test_every_format_shows_the_change_and_keeps_an_id_as_text():
    old, new = (run({"spill_bytes": size}, name="t.py::<b>|{}") for size in (0, 588))
    result = diff(old, new, spill_bytes=0)
    report = report_diff(result)
    for name in ("text", "markdown", "html", "junit"):
        shown = "".join(output.render(report, name))
        assert "588" in shown
        assert ("<b>|" in shown) == (name == "text")
    entry = {"id": "t.py::<b>|0", "target": "cuda/sm_90", "cost": "spill_bytes", "old": 0, "new": 588}
    assert json.loads("".join(json_diff.render(result, report)))["costs"] == [entry | {"over_budget": True}]
