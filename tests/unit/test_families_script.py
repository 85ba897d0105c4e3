"""ci/families.py, which keeps the list of the families that the built-in suites have."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

CASE = "warp/test_vote.py::test_vote[size=32]"


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "ci" / "families.py")))


def test_a_built_in_case_with_an_unlisted_family_is_a_disagreement(script, make_run):
    passing = {"status": "pass", "kind": None}
    run = make_run({CASE: passing | {"covers": ["ld", "tex"]}, "mine.py::test": passing | {"covers": ["suld"]}})
    problems = script.disagreements([], [script.recorded(run)], None)
    assert list(problems) == [f"sm_90: tex is not listed, but {CASE} has it"]


def test_a_run_that_records_nothing_is_refused(script, make_run):
    with pytest.raises(ValueError, match="records its instructions"):
        script.recorded(make_run({CASE: "pass"}))


def test_a_sample_has_every_value_and_starts_from_what_is_known(script):
    cases = {f"t[{a}{b}]": SimpleNamespace(a=a, b=b, kernel=a + b) for a in "xy" for b in "pq"}
    assert list(script.sample(cases, known={"t[yq]"})) == ["t[yq]", "t[xp]"]
