"""What the summaries print of text that a kernel, a compiler or a test chose."""

from pathlib import Path

from lanewise.gate.bisect import Column, lines
from lanewise.model.errors import Kind
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.summary import Summary

CLEAR = "\x1b[2J"
FAILED = Case(f"a{CLEAR}.py::t", "cuda", "cuda/sm_90", Status.FAIL, kind=Kind.CRASH, detail=f"said {CLEAR}")


def test_the_summary_spells_out_control_characters_and_gives_a_likely_cause():
    summary = Summary()
    summary.add(FAILED)
    summary.add(Case.from_json(FAILED.to_json() | {"likely_cause": "a known bug of sm_90"}))
    summary.add(Case("b", "cuda", "cuda/sm_90", Status.SKIP, reason="no\nACCEPTED\a"))
    printed = list(summary.lines())
    assert all(line.isprintable() for line in printed)
    assert printed[-2:] == ["  cuda  a\\x1b[2J.py::t  crash: said \\x1b[2J", "    likely cause: a known bug of sm_90"]


def test_so_does_bisect():
    printed = list(lines([Column(f"old{CLEAR}", Run(Path(), {}, [FAILED]), 1), Column(f"new{CLEAR}", None, 2)]))
    assert all(line.isprintable() for line in printed)
    assert any("a\\x1b[2J.py::t" in line for line in printed)
