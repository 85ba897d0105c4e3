"""Compile the suites, or your own tests' kernels, for a target with no device, and check the machine code."""

import argparse

from lanewise.cli import session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", required=True, metavar="T", help="an architecture, such as sm_80 or sm_90a")
    session.add_arguments(parser, ("tier", "toolchain", "out", "overwrite", "strict"))


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options, build_for=options.target)
