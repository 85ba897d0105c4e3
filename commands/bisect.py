"""Find the release of a compiler in which cases began to fail.

This command runs the same cases under each release, and prints a table of the cases that fail under any of them. Name
at least two releases, oldest first.

example:
  lanewise bisect regress --toolchain nvrtc==12.4.127 \\
      --toolchain nvrtc==12.5.82 --toolchain nvrtc==12.6.85
"""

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
    parser.usage = "%(prog)s [SUITE|PATH ...] (--toolchain T | --assembler A | --prebuilt PACK)... [options]"
    add = parser.add_argument
    add("--toolchain", action=_InOrder, metavar="DIR|NAME==VERSION", help="a release of the compiler")
    add("--assembler", action=_InOrder, metavar="DIR|ptxas==VERSION", help="a release of the assembler")
    add("--prebuilt", action=_InOrder, metavar="PACK", help="a pack that one release has built")
    out = "write a folder of results for each release here (default: a new folder in lanewise-results/)"
    add("--out", type=Path, metavar="DIR", help=out)
    add("--overwrite", action="store_true", help="replace an earlier bisection in the --out folder")
    parser.set_defaults(releases=[], pytest_arguments=[])  # the second lets unknown arguments through
    parser.epilog = (
        "Other arguments are passed to `lanewise run`. "
        "The exit code is 1 if a case fails under any release, even if the failure is a known issue."
    )


def execute(options: argparse.Namespace) -> int:
    from lanewise.gate.bisect import exit_code, lines
    from lanewise.gate.releases import Release, run_each

    flags = [flag for flag, _ in options.releases]
    if "--assembler" in flags and len(set(flags)) > 1:
        # One stage varies, and the other, which is named once, holds for every run.
        if not (fixed := [flag for flag in ("--assembler", "--toolchain") if flags.count(flag) == 1]):
            raise UsageError("bisect one stage at a time: pass --toolchain or --assembler only once")
        options.rest += [f"{flag}={value}" for flag, value in options.releases if flag == fixed[0]]
        options.releases = [release for release in options.releases if release[0] != fixed[0]]
    if len(options.releases) < 2:
        raise UsageError("name at least two releases, oldest first, each with --toolchain, --assembler or --prebuilt")
    out = options.out or new_results_folder()
    releases = [Release(*release) for release in options.releases]
    columns = run_each(releases, options.rest, out, overwrite=options.overwrite)
    print("", *lines(columns), f"\nresults: {out}", sep="\n")
    return exit_code(columns)
