"""Compile kernels without a device, and write a pack.

This command compiles the built-in suites or your own tests, checks the machine code and launches nothing. Another
machine can then run the pack without a compiler.

examples:
  lanewise build --target sm_90 --out pack
  lanewise run --prebuilt pack               # on the machine with the GPU
"""

import argparse

from lanewise.commands import session
from lanewise.model.options import CHAIN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = "the architecture to compile for, such as sm_80, gfx942 or host:32 (required)"
    parser.add_argument("--target", required=True, metavar="TARGET", help=target)
    session.add_arguments(parser, ("tier", *CHAIN_OPTIONS, "compiler-option", "out", "overwrite", "strict", "config"))
    parser.usage = "%(prog)s --target TARGET [options] [SUITE|PATH ...]"


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options, build_for=options.target)
