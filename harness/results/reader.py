"""Reads results.jsonl back. A file cut short is an incomplete run; one that is wrong in any other way is refused."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from sys import intern
from typing import Any

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Kind, UsageError, unknown
from lanewise.results.counts import stored_count
from lanewise.results.file import FORMAT, NAME
from lanewise.results.records import Case, Execution, Status

_OPENING = b'{"type": "run"'
_NESTED = ("front_ends", "stages")  # of a compiler
_LONGEST_HEADER = 1 << 24
_HEADER_TYPES = {"devices": list, "versions": dict, "options": dict, "selection": dict, "toolchain": dict}
_decode = json.JSONDecoder().decode
_set_field = object.__setattr__


@dataclass(frozen=True)
class Run:
    path: Path
    header: dict[str, Any]  # empty if the run was killed before it began
    cases: list[Case]
    exit_code: int | None = None  # from the end line
    unfinished: str | None = None  # why the run is incomplete
    shortfalls: tuple[str, ...] = ()  # what the end line holds against the run, besides its cases

    @property
    def complete(self) -> bool:
        return self.unfinished is None

    @property
    def is_build(self) -> bool:
        """Whether it only compiled its kernels."""
        return self.header.get("command") in ("build", "fuzz build")

    @property
    def devices(self) -> list[dict[str, Any]]:
        return list(self.header.get("devices", ()))

    @cached_property
    def compilers(self) -> dict[str, CompilerInfo]:
        """By the name of the device."""
        return {device["name"]: _compiler(compiler) for device in self.devices if (compiler := device.get("compiler"))}


def _compiler(described: dict[str, Any]) -> CompilerInfo:
    keys = ("name", "version", "build", "path", "sha256", "support_sha256")
    words: dict[str, Any] = {key: str(described.get(key) or "") for key in keys}
    words["components"] = _words_by_key(described.get("components", {}))
    words["variables"] = tuple(map(str, described.get("variables", ())))
    words |= {key: tuple(map(_compiler, described.get(key, ()))) for key in _NESTED}
    return CompilerInfo(**words, default=described.get("default") is not False)


def read_run(path: Path) -> Run:
    """The run in a results file, or in the folder that holds one."""
    return _open(path, whole=True)


def read_header(path: Path) -> Run:
    """As `read_run`, but it stops after the first line, so the run has no cases."""
    return _open(path, whole=False)


def _open(path: Path, *, whole: bool) -> Run:
    try:
        if path.is_dir():
            path /= NAME
        with path.open("rb") as file:
            return _read(path, file.readline(_LONGEST_HEADER), file if whole else ())
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _read(path: Path, first: bytes, rest: Iterable[bytes]) -> Run:
    header = _header(path, first.removeprefix(BOM_UTF8))
    if header is None:
        return Run(path, {}, [], unfinished="it stopped before its first case")
    cases, end = [], None
    for number, text in enumerate(rest, start=2):
        if text.isspace():
            continue
        try:
            if end:
                raise ValueError("it follows the end line")
            line = _parse(text)
            if line is None:
                break
            if line["type"] == "case":
                cases.append(_case(line))
            elif line["type"] == "end":
                end = _checked({"shortfalls": []} | line, cases=int, exit_code=int, shortfalls=list)
            elif line["type"] == "run":
                raise ValueError("a second run begins here")
        except ValueError as error:
            raise UsageError(f"{path} is damaged at line {number}: {error}") from None
    if end is None:
        return Run(path, header, cases, unfinished=f"it has no end line, after {len(cases)} results")
    miscount = f"its end line counts {end['cases']} results, but it holds {len(cases)}"
    unfinished = miscount if end["cases"] != len(cases) else None
    return Run(path, header, cases, end["exit_code"], unfinished, tuple(map(str, end["shortfalls"])))


def _parse(text: bytes) -> dict[str, Any] | None:
    """None for a last line that the run did not live to finish."""
    try:
        line = _decode(text.decode())
    except (ValueError, RecursionError):
        if text.endswith(b"\n"):
            raise ValueError("it is not JSON") from None
        return None
    if type(line) is not dict or "type" not in line:
        raise ValueError("it is not an object with a type")
    return line


def _header(path: Path, text: bytes) -> dict[str, Any] | None:
    try:
        header = _parse(text)
    except ValueError:
        header = {}
    if header is None and _OPENING.startswith(text[: len(_OPENING)]):
        return None
    if not header or header["type"] != "run" or type(header.get("format")) is not int:
        raise UsageError(f"{path} is not a Lanewise results file: it does not begin with a run's header")
    if header["format"] != FORMAT:
        raise UsageError(f"{path} has format {header['format']}, and this Lanewise reads {FORMAT}; upgrade Lanewise")
    try:
        _checked({"versions": {}, "options": {}, "selection": {}, "toolchain": {}} | header, **_HEADER_TYPES)
        for device in header["devices"]:
            _checked(device, name=str, target=str)
            _check_compiler(device.get("compiler") or {})
    except ValueError as error:
        raise UsageError(f"{path} is damaged at line 1: {error}") from None
    return header


def _check_compiler(described: Any) -> None:
    _checked({"compiler": described}, compiler=dict)
    lists = (*_NESTED, "variables")
    empty: dict[str, Any] = {key: [] for key in lists} | {"components": {}}
    described = _checked(empty | described, components=dict, **dict.fromkeys(lists, list))
    for key in _NESTED:
        for stage in described[key]:
            _check_compiler(stage)


def _checked(line: Any, /, **types: type) -> dict[str, Any]:
    for key, wanted in types.items():
        if type(line) is not dict or type(line.get(key)) is not wanted:
            raise ValueError(f"{key!r} is missing or malformed")
    return dict(line)


def _case(line: dict[str, Any]) -> Case:
    for key in ("id", "device", "target", "status"):
        if line.get(key) is None:
            raise ValueError(f"the case has no {key}")
    # Setting only the fields that the line has takes half as long as a frozen class's __init__.
    case = object.__new__(Case)
    for key, value in line.items():
        if (read := _READERS.get(key)) and (value is not None or key == "execution"):
            try:
                _set_field(case, key, None if value is None else read(value))
            except (KeyError, TypeError):
                raise _malformed(key, value) from None
    if case.kind and case.wrong is None and case.detail:
        _set_field(case, "wrong", stored_count(case.detail))
    return case


def _malformed(key: str, value: object) -> ValueError:
    return unknown(key, value, _ENUMS[key]) if key in _ENUMS else ValueError(f"{key!r} cannot be {value!r:.60}")


def _only(*types: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if type(value) not in types:
            raise TypeError
        return value

    return check


def _readers() -> Iterator[tuple[str, Callable[[Any], Any]]]:
    """For each field of a case, what checks and converts its value. Later ones replace earlier ones."""
    yield from ((field.name, _only(str, int, float, bool, list, dict)) for field in fields(Case))
    # Interned, because these repeat from line to line or from run to run, and a run may have 500,000 lines.
    yield from ((key, intern) for key in ("id", "device", "target", "reason", "machine_code"))
    yield from ((key, {member.value: member for member in enum}.__getitem__) for key, enum in _ENUMS.items())
    yield from (
        (key, _only(str)) for key in ("detail", "rerun", "retried", "replay", "stage", "wrong_sha256", "likely_cause")
    )
    yield from ((key, _only(int)) for key in ("compared", "wrong", "seed"))
    yield from ((key, _words_by_key) for key in ("waiver", "triage"))
    yield from (("seconds", _only(int, float)), ("imitated", _words))


def _words(value: Any) -> list[str]:
    return [intern(word) for word in _only(list)(value)]


def _words_by_key(value: Any) -> dict[str, str]:
    return {key: str(word) for key, word in _only(dict)(value).items()}


_ENUMS = {"status": Status, "execution": Execution, "kind": Kind}
_READERS = {key: read for key, read in _readers() if key in {field.name for field in fields(Case)}}
