"""Makes a compiler's log name the user's own file and line.

A compiler gets bare text, so that no path is in a binary or a cache's key. The log is rewritten afterwards.
"""

import ast
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from lanewise.model.errors import Failure
from lanewise.model.kernel import Source
from lanewise.model.python_files import PYTHON_DIALECTS, read_python

# What the text is called by NVRTC and hiprtc, the host's compiler, icpx, ocloc and PoCL.
_NAME = r"(?:/[^\s:]*/comgr-[\w-]+/input/)?kernel(?:\.cu|\.cpp|\.cl)?|/[^\s:]*/tempfile[\w-]+\.cl"
_NUMBER = r"\d+(?=:\d+:)|<source>|<stdin>"  # Intel's OpenCL C compilers count their programs
_PLACE = r"(?:\((?P<bracketed>\d+)\)|:(?P<line>\d+)(?::(?P<column>\d+))?(?=[:,])|(?=: (?:In|At) )|(?=\"\.$))"
_START = r"(?m)(?:^|(?<=: )|(?<=from )|(?<= of \"))"
_IN_C, _IN_OPENCL = (re.compile(f"{_START}(?:{names}){_PLACE}") for names in (_NAME, f"{_NAME}|{_NUMBER}"))

_Find = Callable[[int], tuple[int, int] | None]  # from a line of the text to that of the file, and its indent there


def located(failure: Failure, source: Source, here: Path) -> Failure:
    """With paths relative to the run's folder, `here`."""
    if not (origin := source.origin) or source.dialect in PYTHON_DIALECTS:
        return failure
    here = here.resolve()
    file = os.path.relpath(origin.file.resolve(), here) if origin.file.is_absolute() else str(origin.file)
    find: _Find = _in_literal(origin.file, origin.line, source.body) if origin.line else lambda line: (line, 0)

    def place(found: re.Match[str]) -> str:
        if not (number := found["bracketed"] or found["line"]):
            return file
        if not (there := find(int(number))):
            return f"{file}:{origin.line}: line {number} of the kernel's text"
        line, indent = there
        if found["bracketed"]:
            return f"{file}({line})"
        return f"{file}:{line}" + (f":{int(found['column']) + indent}" if found["column"] else "")

    detail = (_IN_OPENCL if source.dialect == "opencl" else _IN_C).sub(place, failure.detail)
    return failure.reworded(relative_to(here, detail))


def relative_to(here: Path, log: str) -> str:
    """With the files in `here` named from there."""
    return re.sub(rf"(?<![\w./-]){re.escape(str(here))}/", "", log)


def _in_literal(file: Path, made_at: int, text: str) -> _Find:
    """In the string that holds the text, though it may have been dedented or stripped since."""
    lines = text.split("\n")

    @cache
    def literal() -> tuple[list[str], int, int] | None:
        """The file's lines, the one that the text starts on, and how far each line of the text takes it on."""
        try:
            tree = ast.parse(python := read_python(file))
        except (OSError, SyntaxError, ValueError, Failure):
            return None
        skipped, wanted = _bare(text)
        holders = [
            (node, blank)
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            for blank, held in [_bare(node.value)]
            if held == wanted
        ]
        if not holders:
            return None
        node, blank = min(holders, key=lambda holder: abs(holder[0].lineno - made_at))
        physical = python.split("\n")
        if node.lineno == node.end_lineno:
            return physical, node.lineno, 0
        continued = physical[node.lineno - 1].endswith(('"""\\', "'''\\"))
        return physical, node.lineno + continued + blank - skipped, 1

    def find(number: int) -> tuple[int, int] | None:
        if not (found := literal()) or not 0 < number <= len(lines):
            return None
        physical, first, step = found
        line, own = first + step * (number - 1), lines[number - 1]
        # An escape or a second literal may have put the lines out of step.
        if not 0 < line <= len(physical) or (at := physical[line - 1].find(own.strip())) < 0:
            return None
        return line, at - (len(own) - len(own.lstrip()))

    return find


def _bare(text: str) -> tuple[int, list[str]]:
    """How many blank lines it opens with, and the rest without indents."""
    return text[: len(text) - len(text.lstrip())].count("\n"), [line.strip() for line in text.strip().split("\n")]
