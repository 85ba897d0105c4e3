"""Hunt for miscompiles with random programs, and reduce what is found to tests."""

import argparse

from lanewise.model.options import CHAIN_OPTIONS, RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="D", help="one device (default: the first that `lanewise run` would take)")
    add("--programs", type=int, metavar="N", help="stop after N programs (default: 1000, unless --seconds is given)")
    add("--seconds", type=float, metavar="S", help="stop after about this long")
    add("--seed", type=int, metavar="S", help="picks the programs and their inputs (default: 0)")
    add("--first", type=int, metavar="N", help="the number of the first program (default: 0)")
    add(
        "--dialect",
        type=str.lower,
        choices=("cuda", "hip", "opencl", "ptx"),
        help="the programs' language; ptx goes straight to --assembler (default: the device's, but for ptx)",
    )
    add(
        "--level",
        action="append",
        metavar="L",
        help="build at these levels in turn: default, O0, O1, O2 or O3, with commas between (default: mostly default)",
    )
    add("--basic", action="store_true", help="make only programs with no arrays, calls, exits or parameters")
    add("--skip-known", action="store_true", help="leave out programs that could meet a known bug of this compiler")
    add(
        "--triage",
        type=int,
        metavar="N",
        help="reduce up to N failures that no finding explains (default: 200, and one for each 1000 programs)",
    )
    add("-n", dest="workers", type=int, metavar="N", help="processes that launch (default: one a core, up to 8 or 16)")
    add("--emit", metavar="DIR", help="also write each program there as a source file; with --target, needs no device")
    add("--target", metavar="T", help="launch nothing, but compile for this architecture, and write a pack")
    add("--prebuilt", metavar="DIR", help="run the programs that `lanewise fuzz --target` packed there")
    for name in (*CHAIN_OPTIONS, "compiler-option", "timeout", "out", "overwrite"):
        add(f"--{name}", **RUN_OPTIONS[name])
    parser.epilog = "Exits 1 if a program fails. With no --out, results go to a new folder in lanewise-results/."


def execute(options: argparse.Namespace) -> int:
    from lanewise.commands.fuzzing.command import fuzz

    return fuzz(options)
