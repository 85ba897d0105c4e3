"""Sends a report to the terminal or to files."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from lanewise.model.errors import UsageError
from lanewise.reports.content import Report

SUFFIXES = {"html": "html", "markdown": "md", "junit": "xml"}
_MODULES = {"html": "page"}


def render(report: Report, format_name: str) -> Iterator[str]:
    """A report's text in the named format, piece by piece."""
    pieces: Iterator[str] = import_module(f"lanewise.reports.{_MODULES.get(format_name, format_name)}").render(report)
    return pieces


def save(path: Path, pieces: Iterable[str]) -> None:
    """Write a file and say so on standard error. Raises UsageError if it cannot be written."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(pieces)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    print(f"wrote {path}", file=sys.stderr)


def show(pieces: Iterable[str]) -> None:
    """In UTF-8, whatever the locale. A reader that leaves early, as `head` does, does not change the verdict."""
    try:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails to flush it again at exit
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"cannot print the report: {error.strerror}") from None


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Results hold no cycles, and looking for some among a million of them takes seconds."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
