"""Reads TOML as people type and save it. What is plainly meant is taken, and what is not gets its nearest spelling."""

import codecs
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any

from packaging.version import Version

from lanewise.model.capabilities import CompilerRange
from lanewise.model.errors import UsageError, unknown

_LARGEST_FILE = 1_000_000
_VERSION = r"\d+(?:\.\d+)*(?:\.\*)?"
_OPERATORS = {"": "==", "=": "==", "=>": ">=", "=<": "<=", "\u2265": ">=", "\u2264": "<=", "~": "~=", "^": "~="}


@contextmanager
def within(place: object) -> Iterator[None]:
    """Says where an error was found."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a UTF-8 or UTF-16 file. Raises UsageError, which quotes the faulty line where it can."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise UsageError("it is larger than 1 MB, which is too large for a configuration; check the path")
    source = re.sub(r"\r\n?", "\n", _decoded(content))
    try:
        return tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"it is not valid TOML: {error}{_quoted_line(source, str(error))}") from None


def _decoded(content: bytes) -> str:
    # Windows PowerShell's `>` writes UTF-16.
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UsageError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def _quoted_line(source: str, complaint: str) -> str:
    if not (found := re.search(r"at line (\d+)", complaint)):
        return ""
    line = source.split("\n")[int(found[1]) - 1]
    hint = "; retype its curly quotes or no-break spaces" * bool(re.search("[\xa0\u2018\u2019\u201c\u201d]", line))
    return f", in {line[:120]!r}{hint}"


def table(value: object, keys: Iterable[str]) -> dict[str, Any]:
    """With its keys checked, and spelt as in `keys`."""
    if not isinstance(value, dict):
        raise UsageError(f"expected a table of keys and values, not {value!r:.60}")
    spelt: dict[str, Any] = {}
    for typed, item in value.items():
        if (key := choice("key", typed, keys)) in spelt:
            raise UsageError(f"the key {key!r} is given twice")
        spelt[key] = item
    return spelt


def choice(what: str, typed: str, known: Iterable[str]) -> str:
    """The one of `known` that was typed, in any case and with `-` or a space for `_`."""
    name = re.sub(r"[- ]", "_", typed.strip().lower())
    if name not in list(known):
        raise unknown(what, typed, known)
    return name


def text(key: str, value: object) -> str:
    """A whole number counts, as for a ticket."""
    if type(value) not in (str, int):
        raise UsageError(f"{key} must be text in quotes, not {value!r:.60}")
    return str(value).strip()


def texts(key: str, value: object) -> tuple[str, ...]:
    """A list, or a lone string in place of one."""
    listed = tuple(text(key, item) for item in (value if isinstance(value, list) else [value]))
    if not all(listed):
        raise UsageError(f"{key} contains an empty string")
    return listed


def count(key: str, value: object) -> int:
    """A whole number of 0 or more, with or without quotes."""
    if type(value) not in (str, int) or not re.fullmatch(r"\s*[0-9]{1,18}\s*", str(value)):
        raise UsageError(f"{key} must be a whole number, 0 or more, not {value!r:.60}")
    return int(str(value))


def day(key: str, value: object) -> date:
    """Only with the year first: 01/02/2027 is a different day in different countries."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)([T ]\d\d?:.*)?", str(value).strip()):
        with suppress(ValueError):
            return date(int(found[1]), int(found[2]), int(found[3]))
    raise UsageError(f"{key} must be a date written as year-month-day, such as 2027-03-31, not {value!r:.60}")


def compiler_range(typed: str) -> CompilerRange:
    """Parse a range of releases. A mistyped or empty one is refused, with what was probably meant."""
    try:
        releases = CompilerRange.parse(typed)
    except UsageError:
        if nearest := _nearest_range(typed):
            raise UsageError(f"{typed!r} is not a compiler range; did you mean {nearest!r}?") from None
        raise
    floors, ceilings = (
        [Version(clause.version) for clause in releases.versions if clause.operator.startswith(side)] for side in "><"
    )
    touching = floors and ceilings and max(floors) == min(ceilings) and max(floors) not in releases.versions
    if touching or (floors and ceilings and max(floors) > min(ceilings)):
        nearest = f"{releases.name}>={min(ceilings)},<={max(floors)}"
        raise UsageError(f"the range {typed!r} contains no release; did you mean {nearest!r}?")
    return releases


def _nearest_range(typed: str) -> str | None:
    found = re.match(r"[a-z][a-z+_-]*[a-z+]", typed := typed.lower().replace(".x", ".*"))
    name = found[0] if found else ""
    rest = typed.removeprefix(name).replace(" ", "")
    if span := re.fullmatch(rf"({_VERSION})(?:-|\.\.+|to|\u2013)({_VERSION})", rest):
        clauses = [f">={span[1]}", f"<={span[2]}"]
    else:
        pairs = re.findall(rf"([<>=!~^\u2264\u2265]*)v?({_VERSION})(\+?)", rest)
        clauses = [(">=" if plus else _OPERATORS.get(sign, sign)) + version for sign, version, plus in pairs]
    with suppress(UsageError):
        CompilerRange.parse(nearest := name + ",".join(clauses))
        return nearest if clauses else None
    return None
