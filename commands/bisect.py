"""Run the same cases under each of an ordered list of toolchains or packs, and show where they went bad."""

import argparse
from pathlib import Path

from lanewise.commands.session import new_results_folder
from lanewise.model.errors import UsageError


class _InOrder(argparse.Action):
    def __call__(
        self, _: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        options.releases = [*options.releases, (flag, value)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [SUITE|PATH...] (--toolchain T | --prebuilt PACK)... [--out DIR] [options of run]"
    parser.add_argument("--toolchain", action=_InOrder, metavar="DIR|NAME==VERSION", help="a release; oldest first")
    parser.add_argument("--prebuilt", action=_InOrder, metavar="PACK", help="a release, as a pack")
    parser.add_argument("--out", type=Path, metavar="DIR", help="gets a folder of results for each release")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier bisection in that folder")
    parser.set_defaults(releases=[], pytest_arguments=[])  # the second lets unknown arguments through
    parser.epilog = "All else goes to `lanewise run`. Exits 1 if any release fails a case, even as a known issue."


def execute(options: argparse.Namespace) -> int:
    from lanewise.gate.bisect import exit_code, lines
    from lanewise.gate.releases import Release, run_each

    if len(options.releases) < 2:
        raise UsageError("name at least two releases, oldest first, each with --toolchain or --prebuilt")
    out = options.out or new_results_folder()
    releases = [Release(*release) for release in options.releases]
    columns = run_each(releases, options.rest, out, overwrite=options.overwrite)
    print("", *lines(columns), f"\nresults: {out}", sep="\n")
    return exit_code(columns)
