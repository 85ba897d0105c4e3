"""`lanewise bisect`, and the day of a bad drop on the host device."""

import pytest

from lanewise.gate.bisect import history

LOSES_A_NEGATION = "sed 's/min(min(-x/min(min(x/'"


@pytest.mark.parametrize(
    ("cells", "story"),
    [
        ("pass mismatch crash pass", "went bad in b; fixed in d"),
        ("pass flaky pass drift", "went bad in b; fixed in c; went bad in d"),
        ("skip compile compile compile", "already bad in b; still bad in d"),
        ("pass - mismatch pass", "went bad after a, by c; fixed in d"),
        ("pass error pass pass", "no release gave a wrong result, but not all could run it"),
    ],
)
def test_history(cells, story):
    assert history(cells.split(), "abcd") == story


def test_every_release_runs_and_the_bad_one_is_named(project, host):
    selection = "regress/test_min_max.py", "-k", "min_of_negated and memory or max_of_negated and memory"
    bad = project.toolchain("bad", rewrite=LOSES_A_NEGATION)
    assert project.lanewise("build", *selection, "--target", "host:32", "--toolchain", bad, "--out", "pack").code == 0
    good, empty = project.toolchain("good"), project.write("empty/file", "").partition("/")[0]
    releases = "--toolchain", good, "--prebuilt", "pack", "--toolchain", empty, "--toolchain", good
    done = project.lanewise("bisect", *selection, *releases, "--device", "host:32", "--out", "out")
    assert done.code == 1, done.output
    (row,) = [line.split() for line in done.output.splitlines() if "::" in line]
    assert row[:4] == ["pass", "mismatch", "-", "pass"]
    for words in ("went bad in 2:", "1 of 2 cases fail", "empty did not finish", "good and good are the same compiler"):
        assert words in done.output
    assert project.lanewise("diff", "out/1-good", "out/2-pack").code == 1
    assert project.lanewise("diff", "out/1-good", "out/4-good").code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--toolchain", "."], "at least two"), (["--toolchain", ".", "--prebuilt", "."], "there is no pack")],
)
def test_a_mistake_stops_it_before_any_run(project, arguments, words):
    done = project.lanewise("bisect", *arguments)
    assert (done.code, words in done.output, list(project.folder.iterdir())) == (4, True, [])
