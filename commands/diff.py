"""Compare two runs, and accept or block the new compiler.

NEW is blocked if it is worse than OLD: for example, if a case that passed now fails or is skipped. Both runs must have
the same targets, selection of cases and seed.

examples:
  lanewise run --toolchain nvrtc==12.5.82 --out old
  lanewise run --toolchain nvrtc==12.6.85 --out new
  lanewise diff old new --out reports
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", type=Path, metavar="OLD", help="the run that you trust: its folder or its results.jsonl")
    add("new", type=Path, metavar="NEW", help="the run with the new compiler")
    formats = ("text", "json", "markdown", "junit", "html")
    add("--format", choices=formats, default="text", help="the format to print (default: text)")
    add("--out", type=Path, metavar="DIR", help="also write diff.html, diff.md, diff.xml and diff.json here")
    config = "read waivers and budgets from this file (default: the nearest lanewise.toml)"
    add("--config", type=Path, metavar="FILE", help=config)
    parser.epilog = "The exit code is 0 if NEW is accepted, 1 if it is blocked, and 7 if the runs cannot be compared."


def execute(options: argparse.Namespace) -> int:
    from datetime import date

    from lanewise.gate.diff import EXIT_CODES, compare
    from lanewise.reports import json_diff, output
    from lanewise.reports.content import report_diff
    from lanewise.results.config import load_config
    from lanewise.results.reader import read_run

    config = load_config(options.config)
    with output.no_cycle_collection():
        diff = compare(read_run(options.old), read_run(options.new), config.waivers, date.today(), config.budget)
        report = report_diff(diff)
        as_json = options.format == "json"
        output.show(json_diff.render(diff, report) if as_json else output.render(report, options.format))
        if options.out:
            output.save(options.out / "diff.json", json_diff.render(diff, report))
            for format_name, suffix in output.SUFFIXES.items():
                output.save(options.out / f"diff.{suffix}", output.render(report, format_name))
    return EXIT_CODES[diff.verdict]
