"""Compile the suites, or your own tests' kernels, with no device, check the machine code, and write a pack."""

import argparse

from lanewise.commands import session
from lanewise.model.options import CHAIN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="T", help="an architecture, such as sm_80 or sm_90a")
    session.add_arguments(parser, ("tier", *CHAIN_OPTIONS, "compiler-option", "out", "overwrite", "strict", "config"))


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options, build_for=options.target)
