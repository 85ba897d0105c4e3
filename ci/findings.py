"""Print the table of bug by compiler release, from one `lanewise run --strict` for each release.

    python ci/findings.py RUN...

Exits 1 where the shipped known issues and the runs disagree: on a failure that none covers, or on an issue whose
cases all pass under a release in its range.
"""

import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from lanewise.results.reader import Run, read_run
from lanewise.results.records import Status
from lanewise.results.waivers import shipped_waivers


def tally(run: Run) -> tuple[Counter[str], list[str]]:
    """How many cases each known issue fails, and the disagreements."""
    (compiler,) = run.compilers.values()
    failing: Counter[str] = Counter()
    expected, problems = set(), [f"the run is incomplete: {run.unfinished}"] * (not run.complete)
    for case in run.cases:
        if case.kind:
            reasons = [waiver.reason for waiver in shipped_waivers() if waiver.covers(case, compiler)]
            failing.update(reasons[:1])
            problems += [f"no known issue covers the {case.kind} of {case.id}"] * (not reasons)
        elif case.status is Status.PASS:
            expected |= {
                each.reason for each in shipped_waivers() if each.covers(replace(case, kind=each.kinds[0]), compiler)
            }
    problems += [f"no case shows that {reason}" for reason in sorted(expected - failing.keys())]
    return failing, [f"{compiler.name} {compiler.version}: {problem}" for problem in problems]


def main(folders: list[str]) -> int:
    runs = {compiler.version: run for run in map(read_run, map(Path, folders)) for compiler in run.compilers.values()}
    tallies = {version: tally(runs[version]) for version in sorted(runs, key=Version)}
    print("| Bug |", " | ".join(tallies), "|")
    print("|---" * (len(tallies) + 1) + "|")
    for reason in dict.fromkeys(waiver.reason for waiver in shipped_waivers()):
        if any(counts := [failing[reason] for failing, _ in tallies.values()]):
            print("|", re.sub(r"([*|_<])", r"\\\1", reason), "|", " | ".join(str(count or "") for count in counts), "|")
    problems = [problem for _, its in tallies.values() for problem in its]
    print(*problems, sep="\n", file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
