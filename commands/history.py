"""Show which cases changed over a series of runs: when each went bad, what flakes, and how costs moved."""

import argparse
from importlib import import_module
from pathlib import Path

from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a folder or its results.jsonl; oldest first")
    parser.add_argument("--format", choices=("text", "json", "html"), default="text", help="what to print")
    parser.epilog = "It gives no verdict, and exits 0 whatever changed. To gate on a run, use `lanewise diff`."


def execute(options: argparse.Namespace) -> int:
    from lanewise.gate.history.series import read_series
    from lanewise.reports import output
    from lanewise.reports.history.content import History

    with output.no_cycle_collection():
        history = History(read_series(options.runs))
        output.show(import_module(f"lanewise.reports.history.{options.format}").render(history))
    return ExitCode.ACCEPTED
