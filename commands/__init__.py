"""The `lanewise` command. Each sub-command imports what it needs only when it runs, so --help is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from lanewise.model import plain
from lanewise.model.errors import ExitCode, MachineFault, Unavailable, UsageError

# Each is a module here, with `add_arguments(parser)` and `execute(options)`. Its docstring is its help.
_COMMANDS = (
    "devices",
    "run",
    "report",
    "replay",
    "diff",
    "bisect",
    "history",
    "coverage",
    "build",
    "merge",
    "init",
    "fuzz",
    "selftest",
    "atoms",
)
_DESCRIPTION = """\
Check that GPU kernels, and the compilers that build them, compute the right bits.

examples:
  lanewise devices                # see what this machine can run
  lanewise run --tier smoke       # get a first verdict
  lanewise run test_kernel.py     # run your own tests
  lanewise diff old new           # accept or block a new compiler
"""


class _Formatter(argparse.HelpFormatter):
    """Wraps each paragraph separately, and leaves a paragraph with indented lines as it is written."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        fill = super()._fill_text
        paragraphs = text.strip().split("\n\n")
        return "\n\n".join(each if "\n  " in each else fill(each, width, indent) for each in paragraphs)


class Parser(argparse.ArgumentParser):
    """Exits with the usage code, where argparse would exit 2."""

    def error(self, message: str) -> NoReturn:
        # argparse's own code, 2, here means an incomplete run.
        self.print_usage(sys.stderr)
        self.exit(ExitCode.USAGE, f"{self.prog}: error: {message}\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(f"lanewise {version('lanewise')}")
        parser.exit()


def make_parser() -> Parser:
    """The parser of every command."""
    style: dict[str, Any] = {"formatter_class": _Formatter, "allow_abbrev": False}
    epilog = "Run `lanewise COMMAND --help` for the options and examples of a command."
    parser = Parser(prog="lanewise", description=_DESCRIPTION, epilog=epilog, **style)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for name in _COMMANDS:
        command = import_module(f"lanewise.commands.{name}")
        description = command.__doc__ or ""
        own = commands.add_parser(name, help=description.partition("\n")[0], description=description, **style)
        command.add_arguments(own)
        own.set_defaults(execute=command.execute)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, on the cores that the compilers need
    parser = make_parser()
    options, rest = parser.parse_known_args(arguments)
    if rest and "pytest_arguments" not in options:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    options.rest = rest
    try:
        return int(options.execute(options))
    except (UsageError, Unavailable) as error:
        print(plain.block(f"lanewise {options.command}: {error}"), file=sys.stderr)
        if isinstance(error, MachineFault):
            return ExitCode.INCOMPLETE
        return ExitCode.USAGE if isinstance(error, UsageError) else ExitCode.MISSING
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.INCOMPLETE
    except KeyboardInterrupt:
        return ExitCode.INCOMPLETE
