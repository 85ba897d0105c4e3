"""Run the suites, or your own tests, on a device."""

import argparse

from lanewise.cli import session
from lanewise.options import RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    session.add_arguments(parser, RUN_OPTIONS)


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options)
