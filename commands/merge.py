"""Join the shards of a run, and give the verdict on the whole run.

examples:
  lanewise run --shard 1/2 --out one
  lanewise run --shard 2/2 --out two
  lanewise merge one two --out results
"""

import argparse
import sys
from pathlib import Path

from lanewise.model import plain
from lanewise.model.errors import ExitCode
from lanewise.model.options import RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("shards", nargs="+", type=Path, metavar="SHARD", help="the --out folder of each `lanewise run --shard I/N`")
    add("--out", required=True, type=Path, metavar="DIR", help="write the results of the whole run here (required)")
    add("--overwrite", **RUN_OPTIONS["overwrite"])
    parser.epilog = (
        "The exit code is the one that `lanewise run` would give for the whole run. "
        "It is 7 if a shard is missing or incomplete, or if the shards belong to different runs."
    )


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
