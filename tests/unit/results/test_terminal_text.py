"""What the summaries print of text that a kernel, a compiler or a test chose."""

from pathlib import Path

import pytest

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


@pytest.mark.parametrize(
    ("first", "shown"),
    [
        ("In file included from k.hip:2:", "a.h:1: error: no"),
        ("k.cu: In function 'void k()':", "a.h:1: error: no"),
        ("k.cu(3): warning #177-D: unused", "a.h:1: error: no"),
        ("the compiler was stopped after 300 s", "the compiler was stopped after 300 s"),
    ],
)
def test_a_compilers_own_log_is_listed_by_its_first_error(first, shown):
    detail = f"{first}\na.h:1: error: no\na.h:2: error: also"
    summary = Summary()
    summary.add(Case("t", "hip", "hip/gfx942", Status.FAIL, kind=Kind.COMPILE, detail=detail))
    assert list(summary.lines())[-1] == f"  hip  t  compile: {shown}"
