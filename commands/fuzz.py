"""Search for miscompiles with random programs.

Each program's results are compared with a NumPy interpreter. Failures are reduced to short tests and grouped by cause.

examples:
  lanewise fuzz --programs 20000
  lanewise fuzz --dialect ptx --assembler ptxas==13.0.88 --seconds 300
  lanewise fuzz --dialect ptx --target sm_90 --emit sources
"""

import argparse

from lanewise.model.options import CHAIN_OPTIONS, RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options]"
    add = parser.add_argument
    add("--device", metavar="DEVICE", help="run on this device (default: the first that `lanewise run` would use)")
    add("--programs", type=int, metavar="N", help="stop after N programs (default: 1000, or no limit with --seconds)")
    add("--seconds", type=float, metavar="SECONDS", help="start no more programs after this time (default: no limit)")
    add(
        "--triage",
        type=int,
        metavar="N",
        help="reduce up to N failures, not counting duplicates (default: 200, plus 1 for each 1000 programs)",
    )
    workers = "the number of worker processes (default: one for each core, up to 8, or up to 16 for PTX)"
    add("-n", dest="workers", type=int, metavar="WORKERS", help=workers)
    for name in ("timeout", "out", "overwrite"):
        add(f"--{name}", **RUN_OPTIONS[name])

    add = parser.add_argument_group("choosing the programs").add_argument
    add("--seed", type=int, metavar="N", help="the seed for the programs and their inputs (default: 0)")
    add("--first", type=int, metavar="N", help="the number of the first program (default: 0)")
    add(
        "--dialect",
        type=str.lower,
        choices=("cuda", "hip", "opencl", "ptx"),
        help="the language of the programs. PTX goes directly to the assembler "
        "(default: each of the device's dialects except ptx)",
    )
    add("--basic", action="store_true", help="generate only programs without arrays, calls, exits or parameters")
    add("--skip-known", action="store_true", help="leave out programs that could trigger a known bug of the compiler")

    add = parser.add_argument_group("choosing the compiler").add_argument
    for name in (*CHAIN_OPTIONS, "compiler-option"):
        add(f"--{name}", **RUN_OPTIONS[name])
    add(
        "--level",
        action="append",
        metavar="LEVELS",
        help="the optimisation levels to use in turn, separated by commas: default, O0, O1, O2 or O3 "
        "(default: the compiler's default level for most programs, and the other levels for the rest)",
    )

    add = parser.add_argument_group("working without a device").add_argument
    add("--target", metavar="TARGET", help="launch nothing, but compile for this architecture and write a pack")
    add("--prebuilt", metavar="PACK", help="run the programs in this pack of `lanewise fuzz --target`")
    add("--emit", metavar="DIR", help="also write each program here as a source file")
    parser.epilog = "The exit code is 1 if a program fails, even if the failure is a known bug."


def execute(options: argparse.Namespace) -> int:
    from lanewise.commands.fuzzing.command import fuzz

    return fuzz(options)
