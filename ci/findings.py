"""Print the table of bug by compiler release, from one `lanewise run --strict` for each release.

    python ci/findings.py RUN...

Exits 1 if the shipped known issues and the runs disagree: a failure has no known issue, or all the cases of a known
issue pass under a release in its range. It also exits 1 if a run is incomplete, or launched nothing.
"""

import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from lanewise.kernels.fuzz.known import known_bugs
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import UsageError
from lanewise.results.reader import Run, read_run
from lanewise.results.records import Execution, Status
from lanewise.results.waivers import shipped_waivers

MACHINE_CODE = (Execution.NATIVE, Execution.SIMULATED)


def tally(run: Run, compiler: CompilerInfo) -> tuple[Counter[str], list[str]]:
    """How many cases each known issue fails, and the disagreements."""
    failing: Counter[str] = Counter()
    shown, expected = set(), set()
    problems = [f"the run is incomplete: {run.unfinished}"] * (not run.complete)
    if not any(case.status is Status.PASS and case.execution in MACHINE_CODE for case in run.cases):
        problems.append("no case passed on the device")
    for case in run.cases:
        if case.kind:
            covering = [waiver for waiver in shipped_waivers() if waiver.covers(case, compiler)]
            failing.update(waiver.reason for waiver in covering[:1])
            shown.update(covering)
            problems += [f"no known issue covers the {case.kind} of {case.id}"] * (not covering)
        elif case.status is Status.PASS:
            expected |= {each for each in shipped_waivers() if each.covers(replace(case, kind=each.kinds[0]), compiler)}
    problems += sorted(f"no case fails of {waiver}" for waiver in expected - shown)
    return failing, [f"{compiler.name} {compiler.version}: {problem}" for problem in problems]


def by_release(folders: list[str]) -> dict[str, tuple[Run, CompilerInfo]]:
    runs: dict[str, tuple[Run, CompilerInfo]] = {}
    for run in map(read_run, map(Path, folders)):
        if len(compilers := set(run.compilers.values())) != 1:
            raise UsageError(f"{run.path} must be a run with one compiler")
        (compiler,) = compilers
        if compiler.version in runs:
            raise UsageError(f"{runs[compiler.version][0].path} and {run.path} are both runs of {compiler.version}")
        runs[compiler.version] = run, compiler
    return {version: runs[version] for version in sorted(runs, key=Version)}


def label(reason: str) -> str:
    """The first cell of a bug's row. A bug of ptxas has only its name, because another table describes it."""
    names = (f"`{bug.name}`" for bug in known_bugs() if bug.stage == "assembler" and bug.summary == reason)
    return next(names, re.sub(r"([*|_<])", r"\\\1", reason))


def main(folders: list[str]) -> int | str:
    try:
        tallies = {version: tally(*each) for version, each in by_release(folders).items()}
    except UsageError as error:
        return str(error)
    print("| Bug |", " | ".join(tallies), "|")
    print("|---" * (len(tallies) + 1) + "|")
    for reason in dict.fromkeys(waiver.reason for waiver in shipped_waivers()):
        if any(counts := [failing[reason] for failing, _ in tallies.values()]):
            print("|", label(reason), "|", " | ".join(str(count or "") for count in counts), "|")
    problems = [problem for _, its in tallies.values() for problem in its]
    print(*problems, sep="\n", file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
