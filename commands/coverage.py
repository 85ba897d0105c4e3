"""Show which instruction families a run tested.

Each family of each target is listed as passed, failed, not run or without a case.
"""

import argparse
import sys
from pathlib import Path

from lanewise.model import plain
from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the run's folder or its results.jsonl")
    parser.add_argument("--json", action="store_true", help="print JSON: {TARGET: {FAMILY: {state, cases, ...}}}")


def execute(options: argparse.Namespace) -> int:
    from lanewise.reports import coverage, output
    from lanewise.reports.content import run_caveats
    from lanewise.results.reader import read_run

    with output.no_cycle_collection():
        run = read_run(options.run)
        coverages = coverage.coverage_of_run(run)
    warnings = [f"warning: the run is incomplete: {run.unfinished}"] * (not run.complete)
    if options.json:
        output.show([coverage.as_json(coverages)])
        warnings += [f"coverage of {each.target}: {each.headline}" for each in coverages if each.unknown]
        warnings += [f"coverage of {each.target}: {each.unread_note}" for each in coverages if each.unread]
    else:
        output.show(f"{line}\n" for line in [*coverage.as_text(coverages), *map(plain.line, run_caveats(run))])
    for warning in warnings:
        print(plain.line(warning), file=sys.stderr)
    return ExitCode.ACCEPTED
