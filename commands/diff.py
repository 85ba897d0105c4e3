"""Say whether NEW is worse than OLD: exit 0 to accept it, 1 to block it, 7 if the two cannot be compared."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the run that you trust: its folder or results.jsonl")
    parser.add_argument("new", type=Path, metavar="NEW", help="the run to judge")
    parser.add_argument(
        "--format", choices=("text", "json", "markdown", "junit", "html"), default="text", help="what to print"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write diff.html, .md, .xml and .json there")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="your waivers and budget (default: the nearest lanewise.toml)"
    )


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
