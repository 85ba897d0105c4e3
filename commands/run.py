"""Run the built-in suites, or your own tests, on a device.

examples:
  lanewise run --tier smoke                  # the quickest check
  lanewise run warp mma --device cuda        # two built-in suites
  lanewise run tests/ --device host:32       # your own tests, with no GPU
  lanewise run --toolchain nvrtc==12.9.86 --out new
"""

import argparse

from lanewise.commands import session
from lanewise.model.options import RUN_OPTIONS

_EXIT_CODES = """\
exit codes:
  0  the run is accepted
  1  a case failed or is flaky
  2  the run is incomplete
  3  pytest had an internal error
  4  the command line or lanewise.toml has a mistake
  5  no test was selected
  6  a required device or compiler is missing, or no kernel was launched
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    session.add_arguments(parser, RUN_OPTIONS)
    parser.epilog = f"{parser.epilog}\n\n{_EXIT_CODES}"


def execute(options: argparse.Namespace) -> int:
    return session.run_pytest(options)
