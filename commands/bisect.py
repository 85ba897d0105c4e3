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
    parser.usage = (
        "%(prog)s [SUITE|PATH...] (--toolchain T | --assembler A | --prebuilt PACK)... [--out DIR] [options of run]"
    )
    parser.add_argument("--toolchain", action=_InOrder, metavar="DIR|NAME==VERSION", help="a release; oldest first")
    parser.add_argument("--assembler", action=_InOrder, metavar="DIR|ptxas==VERSION", help="a release of the assembler")
    parser.add_argument("--prebuilt", action=_InOrder, metavar="PACK", help="a release, as a pack")
    parser.add_argument("--out", type=Path, metavar="DIR", help="gets a folder of results for each release")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier bisection in that folder")
    parser.set_defaults(releases=[], pytest_arguments=[])  # the second lets unknown arguments through
    parser.epilog = "All else goes to `lanewise run`. Exits 1 if any release fails a case, even as a known issue."


def execute(options: argparse.Namespace) -> int:
    from lanewise.gate.bisect import exit_code, lines
    from lanewise.gate.releases import Release, run_each

    flags = [flag for flag, _ in options.releases]
    if "--assembler" in flags and len(set(flags)) > 1:
        # One stage varies, and the other, which is named once, holds for every run.
        if not (fixed := [flag for flag in ("--assembler", "--toolchain") if flags.count(flag) == 1]):
            raise UsageError("bisect one stage at a time: give --toolchain or --assembler only once")
        options.rest += [f"{flag}={value}" for flag, value in options.releases if flag == fixed[0]]
        options.releases = [release for release in options.releases if release[0] != fixed[0]]
    if len(options.releases) < 2:
        raise UsageError("name at least two releases, oldest first, each with --toolchain, --assembler or --prebuilt")
    out = options.out or new_results_folder()
    releases = [Release(*release) for release in options.releases]
    columns = run_each(releases, options.rest, out, overwrite=options.overwrite)
    print("", *lines(columns), f"\nresults: {out}", sep="\n")
    return exit_code(columns)
