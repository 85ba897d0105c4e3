"""Check that the built-in suites detect wrong kernels.

This command plants faults in the suites' kernels, one at a time, and reports which of them the suites catch.

examples:
  lanewise selftest --list
  lanewise selftest warp --device host:32
"""

import argparse
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lanewise.commands import session
from lanewise.model.errors import ExitCode, UsageError, unknown
from lanewise.model.options import CHAIN_OPTIONS, RUN_OPTIONS
from lanewise.support.suite_names import suites_folder

if TYPE_CHECKING:
    from lanewise.kernels.faults.fault import Fault

_ON_REQUEST = "--crashes-and-hangs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    parser.usage = "%(prog)s [options] [FAULT|SUITE ...]"
    add("names", nargs="*", metavar="FAULT|SUITE", help="the faults to plant, by name or by suite (default: all)")
    add("--list", action="store_true", help="list the faults without planting them")
    disruptive = "also plant the faults that crash or hang a kernel. They can disturb other users of the GPU"
    add(_ON_REQUEST, action="store_true", help=disruptive)
    for name in ("device", *CHAIN_OPTIONS, "seed", "timeout"):
        add(f"--{name}", **RUN_OPTIONS[name])
    add("--out", dest="folder", type=Path, metavar="DIR", help="write selftest.jsonl here (default: write nothing)")
    add("--overwrite", action="store_true", help="replace an earlier self-test in the --out folder")
    parser.epilog = "The exit code is 0 if every planted fault is caught, and 1 if a fault is not caught."


def execute(options: argparse.Namespace) -> int:
    # By name: the harness does not depend on the built-in kernels.
    known = import_module("lanewise.kernels.faults").catalogue()
    faults = _chosen(known, options.names, disruptive=options.crashes_and_hangs or options.list)
    if not options.list:
        return _plant(faults, options)
    from lanewise.results.summary import table

    rows = [[each.name, each.suite, each.does + f" (with {_ON_REQUEST})" * each.disruptive] for each in faults]
    print(*table(rows, text_columns=3), sep="\n")
    return ExitCode.ACCEPTED


def _chosen(known: list["Fault"], names: list[str], *, disruptive: bool) -> list["Fault"]:
    choices = {name for fault in known for name in (fault.name, fault.suite)}
    for name in names:
        if name not in choices:
            raise unknown("fault or suite", name, choices)
    for fault in known:
        if fault.disruptive and fault.name in names and not disruptive:
            raise UsageError(f"{fault.name} may disturb a GPU's other users, so it needs {_ON_REQUEST}")
    named = [fault for fault in known if not names or fault.name in names or fault.suite in names]
    return [fault for fault in named if disruptive or not fault.disruptive]


def _plant(faults: list["Fault"], options: argparse.Namespace) -> int:
    import pytest

    from lanewise.commands.planting.planter import Planter
    from lanewise.commands.planting.report import Report

    session.install_toolchain(options)
    report = Report(options.folder, overwrite=options.overwrite, seed=options.seed or 0)
    root, patterns = suites_folder(), {case.partition("::")[0] for fault in faults for case in fault.cases}
    files = sorted({file.relative_to(root).as_posix() for pattern in patterns for file in root.glob(pattern)})
    # Strict, since a waiver must hide neither a failure without the fault nor one with it.
    arguments = [
        *session.plugin_arguments(options, suites=files, paths=[], recorded=False),
        "--lw-strict",
        "--lw-triage=0",
    ]
    with closing(report):
        status = pytest.main([*arguments, "-p", "no:terminal"], plugins=[Planter(faults, report)])
    if report.exit_code is not None:
        return report.exit_code
    return status if status in (ExitCode.USAGE, ExitCode.MISSING) else ExitCode.INCOMPLETE
