"""Join the shards of a run, and give the verdict on the whole. Exits 7 if they are not all the shards of one run."""

import argparse
import sys
from pathlib import Path

from lanewise.model import plain
from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the --out of each `run --shard I/N`")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the whole run")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run in that folder")


def execute(options: argparse.Namespace) -> int:
    from lanewise.reports.output import no_cycle_collection
    from lanewise.results.merge import NotOneRun, merge
    from lanewise.results.reader import read_run

    try:
        with no_cycle_collection():
            merged = merge(list(map(read_run, options.shards)), options.out, overwrite=options.overwrite)
    except NotOneRun as refusal:
        print(
            *map(plain.line, refusal.args),
            "NOT MERGED: these are not all the shards of one run",
            sep="\n",
            file=sys.stderr,
        )
        return ExitCode.NOT_COMPARABLE
    print(*merged.summary.lines(), "", *map(plain.block, merged.notes), sep="\n")
    return merged.code
