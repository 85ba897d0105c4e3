"""Write the reports of a run: HTML, Markdown and JUnit XML.

For the reports of a comparison between two runs, use `lanewise diff --out`.

examples:
  lanewise report results                    # writes results/report.*
  lanewise report results --format markdown
"""

import argparse
from pathlib import Path

from lanewise.model.errors import ExitCode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder or its results.jsonl")
    formats = ("text", "markdown", "junit", "html")
    add("--format", choices=formats, help="print the report in this format. Files are then written only with --out")
    out = "write report.html, report.md and report.xml here (default: the run's folder)"
    add("--out", type=Path, metavar="DIR", help=out)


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
