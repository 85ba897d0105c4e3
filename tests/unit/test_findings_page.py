"""The pages of findings, the shipped known issues and the fuzzer's known bugs say the same."""

import re
from pathlib import Path

import pytest

from lanewise.kernels.fuzz.known import known_bugs
from lanewise.model.capabilities import CompilerInfo
from lanewise.results.waivers import shipped_waivers

ROOT = Path(__file__).parents[2]
WITHOUT_A_CASE = {"guard_in_a_call", "endless_set", "no_free_register"}


def tables():
    for text in re.findall(r"(?m)^\| Bug \|.*\n(?:\|.*\n)+", (ROOT / "docs" / "findings.md").read_text()):
        head, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.splitlines())
        yield head[1:], {bug.replace("\\", ""): cells for bug, *cells in rows}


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
        (waiver.reason, version)
        for waiver in issues_on(backend)
        for name, version in releases_on(backend)
        if holds(waiver.compilers, name, version)
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}


def test_the_table_of_chains_marks_just_the_front_ends_that_are_waived():
    versions, rows = list(tables())[1]
    waived = {
        (waiver.reason, version)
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


def test_the_page_of_ptxas_lists_each_bug_of_the_assembler():
    table = re.search(r"(?m)^\| Name \| What is wrong .*\n(?:\|.*\n)+", (ROOT / "docs" / "findings.md").read_text())[0]
    listed = re.findall(r"(?m)^\| `(\w+)`( †)?", table)
    assert listed == [(bug.name, " †" * bool(bug.assumes)) for bug in known_bugs() if bug.stage == "assembler"]
