"""Run the suites, or your own tests, on a device."""

import argparse

from lanewise.commands import session
from lanewise.model.options import RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    session.add_arguments(parser, RUN_OPTIONS)


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options)
