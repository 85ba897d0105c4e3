"""docs/findings.md and the shipped known issues say the same."""

import re
from pathlib import Path

import pytest

from lanewise.model.capabilities import CompilerInfo
from lanewise.results.waivers import shipped_waivers

ROOT = Path(__file__).parents[2]


def tables():
    for text in re.findall(r"(?m)^\| Bug \|.*\n(?:\|.*\n)+", (ROOT / "docs" / "findings.md").read_text()):
        head, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.splitlines())
        yield head[1:], {bug.replace("\\", ""): cells for bug, *cells in rows}


@pytest.mark.parametrize(("number", "compiler"), [(0, "nvrtc"), (2, "intel-opencl-rt")])
def test_the_table_marks_just_the_releases_that_are_waived(number, compiler):
    versions, rows = list(tables())[number]
    waived = {
        (waiver.reason, version)
        for waiver in shipped_waivers()
        for version in versions
        if any(CompilerInfo(compiler, version, "", "", "") in releases for releases in waiver.compilers)
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}


def test_the_table_of_chains_marks_just_the_front_ends_that_are_waived():
    versions, rows = list(tables())[1]
    waived = {
        (waiver.reason, version)
        for waiver in shipped_waivers()
        for name, version in zip(("nvcc", "clang"), versions, strict=True)
        if any(CompilerInfo(name, version, "", "", "") in each for each in waiver.compilers + waiver.components)
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}
