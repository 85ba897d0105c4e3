"""Show how cases and costs changed over a series of runs.

The report shows the first run in which each case failed, the flaky cases, and the trend of each cost.

example:
  lanewise history monday tuesday wednesday --format html > history.html
"""

import argparse
from importlib import import_module
from pathlib import Path

from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="each run's folder or its results.jsonl, oldest first")
    add("--format", choices=("text", "json", "html"), default="text", help="the format to print (default: text)")
    parser.epilog = "This command gives no verdict, and exits 0 whatever changed. For a verdict, use `lanewise diff`."


def execute(options: argparse.Namespace) -> int:
    from lanewise.gate.history.series import read_series
    from lanewise.reports import output
    from lanewise.reports.history.content import History

    with output.no_cycle_collection():
        history = History(read_series(options.runs))
        output.show(import_module(f"lanewise.reports.history.{options.format}").render(history))
    return ExitCode.ACCEPTED
