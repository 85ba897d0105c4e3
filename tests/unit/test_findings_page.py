"""docs/findings.md, the shipped known issues and the fuzzer's known bugs agree."""

import re
import runpy
from pathlib import Path

import pytest

from lanewise.kernels.fuzz.known import known_bugs
from lanewise.model.capabilities import CompilerInfo
from lanewise.results.waivers import shipped_waivers

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "findings.md").read_text()
WITHOUT_A_CASE = {"guard_in_a_call", "endless_set", "no_free_register"}
label = runpy.run_path(str(ROOT / "ci" / "findings.py"))["label"]


def tables(first_column="Bug"):
    for text in re.findall(rf"(?m)^\| {first_column} \|.*\n(?:\|.*\n)+", PAGE):
        head, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.splitlines())
        yield head[1:], {bug: cells for bug, *cells in rows}


def holds(ranges, name, version):
    return any(CompilerInfo(name, version, "", "", "") in releases for releases in ranges)


def releases_on(backend):
    """The name and the version of each column of its table."""
    (nvrtc, _), _, (intel, _), (amd, _) = tables()
    return {
        "cuda": [("nvrtc", version) for version in nvrtc],
        "sycl": [("intel-opencl-rt", version) for version in intel],
        "hip": list(zip(("hiprtc", "clang", "clang"), amd, strict=True)),
    }[backend]


def issues_on(backend):
    return [waiver for waiver in shipped_waivers() if waiver.targets[0].startswith(f"{backend}/")]


@pytest.mark.parametrize(("number", "backend"), [(0, "cuda"), (2, "sycl"), (3, "hip")])
def test_the_table_marks_just_the_releases_that_are_waived(number, backend):
    versions, rows = list(tables())[number]
    waived = {
        (label(waiver.reason), version)
        for waiver in issues_on(backend)
        for name, version in releases_on(backend)
        if holds(waiver.compilers, name, version)
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}


def test_the_table_of_chains_marks_just_the_front_ends_that_are_waived():
    (releases, nvrtc), (versions, differences), *_ = tables()
    rows = {bug: [cells[releases.index("13.0.88")]] * 2 for bug, cells in nvrtc.items()} | differences
    waived = {
        (label(waiver.reason), version)
        for waiver in issues_on("cuda")
        for name, version in zip(("nvcc", "clang"), versions, strict=True)
        if holds(waiver.compilers + waiver.components, name, version)
        or (waiver.wrong_sha256 and holds(waiver.compilers, "ptxas", "13.0.88"))
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}


@pytest.mark.parametrize("bug", known_bugs(), ids=lambda bug: bug.name)
def test_a_known_bug_has_the_releases_of_its_known_issues(bug):
    (backend,) = filter(bug.is_about, ("cuda", "sycl", "hip"))
    releases, issues = releases_on(backend), [each for each in issues_on(backend) if each.reason == bug.summary]
    waived = {version for name, version in releases for each in issues if holds(each.compilers, name, version)}
    listed = {version for name, version in releases for each in (name, "ptxas") if holds(bug.compilers, each, version)}
    assert listed
    assert waived == (set() if bug.name in WITHOUT_A_CASE else listed)


def test_the_table_of_ptxas_describes_each_bug_of_the_assembler():
    _, rows = next(tables("Name"))
    listed = [(name, cells[0].replace("\\", "")) for name, cells in rows.items()]
    bugs = [bug for bug in known_bugs() if bug.stage == "assembler"]
    assert listed == [(f"`{bug.name}`" + " †" * bool(bug.assumes), bug.summary) for bug in bugs]
