"""Simulated results in diffs, bisections and reports."""

import pytest

from lanewise.gate import bisect
from lanewise.results.reader import read_run

SIMULATED, CHIP = "hip/gfx942-on-sim", "hip/gfx942"
PASS, ERROR, MISMATCH = "pass simulated", "fail error simulated", "fail simulated"
CAVEAT = "not about hardware"


@pytest.fixture
def simulated(make_run):
    return lambda result, version="1": make_run({"a": result, "b": PASS}, version, target=SIMULATED, format=2)


@pytest.mark.parametrize(
    ("old", "new", "change", "code"),
    [
        (PASS, ERROR, "not judged", 1),
        (ERROR, ERROR, "not judged", 1),
        (MISMATCH, ERROR, "not judged", 1),
        (PASS, "known error simulated user", "waived", 0),
        (ERROR, PASS, "gained coverage", 0),
        (ERROR, MISMATCH, "new failure", 1),
        (PASS, MISMATCH, "new failure", 1),
        (PASS, "pass emulated", "lost coverage", 1),
    ],
)
def test_an_error_is_neither_the_compilers_fault_nor_green(simulated, diff, old, new, change, code):
    exit_code, found = diff(simulated(old), simulated(new, "2"))
    assert (exit_code, found["counts"], found["format"]) == (code, {change: 1, "pass (simulated)": 1}, 2)


@pytest.mark.parametrize("other", [{"b": "pass"}, {"b": "pass compiled"}])
def test_it_is_not_comparable_with_the_chip_or_a_build(simulated, make_run, diff, other):
    real = make_run(other, target=CHIP, command="build" if "compiled" in other["b"] else "run")
    assert [diff(*runs)[0] for runs in ((real, simulated(PASS)), (simulated(PASS), real))] == [7, 7]


@pytest.mark.parametrize(
    ("format", "words"),
    [
        ("text", ["0 native, 1 simulated, 1 emulated", CAVEAT]),
        ("markdown", ["1 pass (simulated)", CAVEAT]),
        ("html", ["pass (simulated)", CAVEAT]),
        ("junit", [f'classname="{SIMULATED} (simulated)"', 'name="execution" value="emulated"']),
    ],
)
def test_every_report_counts_it_apart(simulated, lanewise, format, words):
    printed = lanewise("report", simulated("pass emulated"), "--format", format).out
    assert [each for each in words if each not in printed] == []


def test_other_runs_keep_their_format_and_words(make_run, diff):
    _, found = diff(make_run({"a": "pass"}), make_run({"a": "pass"}, "2"))
    assert (found["format"], found["evidence"][0]) == (1, "OLD: 1 native, 0 emulated, 0 compiled, 0 skipped.")


def test_a_bisection_blames_no_release_for_an_error(simulated):
    runs = [read_run(simulated(PASS)), read_run(simulated(ERROR, "2"))]
    columns = [bisect.Column(str(run.path), run, run.exit_code) for run in runs]
    text = "\n".join(bisect.lines(columns))
    assert "0 of 2 cases fail under some release\n1 end in an error" in text
    assert ("went bad" in text, CAVEAT in text, bisect.exit_code(columns)) == (False, True, 1)
