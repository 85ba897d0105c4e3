"""Write a run's web page, Markdown summary and JUnit XML. For those of two runs, see `diff --out`."""

import argparse
from pathlib import Path

from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder, or its results.jsonl")
    parser.add_argument(
        "--format", choices=("text", "markdown", "junit", "html"), help="print this one, and write files only to --out"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where report.html, .md and .xml go (default: beside the results)"
    )


def execute(options: argparse.Namespace) -> int:
    from lanewise.reports import output
    from lanewise.reports.content import report_run
    from lanewise.results.reader import read_run

    with output.no_cycle_collection():
        run = read_run(options.run)
        report = report_run(run)
        output.show(output.render(report, options.format) if options.format else [f"{report.headline}\n"])
        if options.out or not options.format:
            for format_name, suffix in output.SUFFIXES.items():
                output.save((options.out or run.path.parent) / f"report.{suffix}", output.render(report, format_name))
    return ExitCode.ACCEPTED
