"""Reads results.jsonl back. A file cut short is an incomplete run; one that is wrong in any other way is refused."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from sys import intern
from typing import Any

import msgspec

from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import ExitCode, Kind, UsageError
from lanewise.results.compile_time import CompileTime
from lanewise.results.counts import stored_count, stored_other_failures
from lanewise.results.devices import read_compiler
from lanewise.results.file import FORMATS, NAME
from lanewise.results.records import NOT_PACKED, Case

_OPENING = b'{"type": "run"'
_CASE_OPENING = b'{"type": "case", '
_CASE_DECODER = msgspec.json.Decoder(Case)
_LONGEST_HEADER = 1 << 24
_shared_list = lru_cache(4096)(lambda *names: list(map(intern, names)))
_shared_dict = lru_cache(4096)(lambda *items: {intern(key): value for key, value in items})
# One object for each value, since these repeat from line to line or from run to run, and a run may have 500,000 lines.
_SHARED: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("id", "device", "target", "reason", "machine_code"), intern),
    **dict.fromkeys(("seconds", "compared"), lru_cache(4096, typed=True)(lambda number: number)),
    **dict.fromkeys(("imitated", "covers"), lambda names: _shared_list(*names)),
    "cost": lambda cost: _shared_dict(*cost.items()),
}
_set_field = object.__setattr__


class _Device(msgspec.Struct):
    name: str
    target: str
    compiler: dict[str, Any] | None = None


class _Header(msgspec.Struct):
    """The keys that the gate and the reports rely on."""

    devices: list[_Device]
    versions: dict[str, Any] = {}
    options: dict[str, Any] = {}
    selection: dict[str, Any] = {}
    toolchain: dict[str, Any] = {}


class _End(msgspec.Struct):
    cases: int
    exit_code: int
    shortfalls: tuple[str, ...] = ()
    other_failures: int | None = None
    compile: CompileTime | None = None


@dataclass(frozen=True)
class Run:
    """The contents of one results file, which may have been cut short."""

    path: Path
    header: dict[str, Any]  # empty if the run was killed before it began
    cases: list[Case]
    exit_code: int | None = None  # from the end line
    unfinished: str | None = None  # why the run is incomplete
    shortfalls: tuple[str, ...] = ()  # what the end line holds against the run, besides its cases
    other_failures: int = 0  # tests that failed, but use no device and so have no result
    compile_time: CompileTime | None = None

    @property
    def complete(self) -> bool:
        return self.unfinished is None

    @property
    def why_no_verdict(self) -> str | None:
        """Why it is incomplete or ended without a verdict, or None if it has one."""
        has_verdict = self.exit_code in (ExitCode.ACCEPTED, ExitCode.FAILED, ExitCode.MISSING)
        return self.unfinished or (None if has_verdict else f"it exited {self.exit_code}")

    @property
    def is_build(self) -> bool:
        """Whether it only compiled its kernels."""
        return self.header.get("command") in ("build", "fuzz build")

    @property
    def simulated(self) -> bool:
        """Whether any of its devices is."""
        return any(device.get("simulated") for device in self.devices)

    @property
    def devices(self) -> list[dict[str, Any]]:
        return list(self.header.get("devices", ()))

    @cached_property
    def compilers(self) -> dict[str, CompilerInfo]:
        """By the name of the device."""
        return {device["name"]: read_compiler(each) for device in self.devices if (each := device.get("compiler"))}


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
            if case := _usual_case(text):
                cases.append(_compact(case))
            elif (line := _parse(text)) is None:
                break
            elif line["type"] == "case":
                cases.append(_compact(Case.from_json(line)))
            elif line["type"] == "end":
                end = msgspec.convert(line, _End)
            elif line["type"] == "run":
                raise ValueError("a second run begins here")
        except ValueError as error:
            raise UsageError(f"{path} is damaged at line {number}: {error}") from None
    if end is None:
        return Run(path, header, cases, unfinished=f"it has no end line, after {len(cases)} results")
    miscount = f"its end line counts {end.cases} results, but it contains {len(cases)}"
    unfinished = miscount if end.cases != len(cases) else None
    others = stored_other_failures(end.shortfalls) if end.other_failures is None else end.other_failures
    return Run(path, header, cases, end.exit_code, unfinished, end.shortfalls, others, end.compile)


def _usual_case(text: bytes) -> Case | None:
    """Decodes a case's line in one step. None for any other line, and for a line that `_parse` must examine."""
    try:
        return _CASE_DECODER.decode(text) if text.startswith(_CASE_OPENING) else None
    except (ValueError, RecursionError):
        return None


def _parse(text: bytes) -> dict[str, Any] | None:
    """None for a last line that the run did not live to finish."""
    try:
        line = _decode(text)
    except (ValueError, RecursionError):
        if text.endswith(b"\n"):
            raise ValueError("it is not JSON") from None
        return None
    if type(line) is not dict or "type" not in line:
        raise ValueError("it is not an object with a type")
    return line


def _decode(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:  # it refuses lone surrogates and NaN, which Python's json writes
        return json.loads(text.decode())


def _header(path: Path, text: bytes) -> dict[str, Any] | None:
    try:
        header = _parse(text)
    except ValueError:
        header = {}
    if header is None and _OPENING.startswith(text[: len(_OPENING)]):
        return None
    if not header or header["type"] != "run" or type(header.get("format")) is not int:
        raise UsageError(f"{path} is not a Lanewise results file: it does not begin with a run's header")
    if (found := header["format"]) not in FORMATS:
        raise UsageError(f"{path} has format {found}, and this Lanewise reads up to {FORMATS[-1]}; upgrade Lanewise")
    try:
        for device in msgspec.convert(header, _Header).devices:
            read_compiler(device.compiler or {})
    except ValueError as error:
        raise UsageError(f"{path} is damaged at line 1: {error}") from None
    return header


def _compact(decoded: Case) -> Case:
    values = vars(decoded)
    if values.get("kind") and (detail := values.get("detail")):  # older results say these only in their message
        if values.get("wrong") is None:
            values["wrong"] = stored_count(detail)
        if values.get("unpacked") is None and values["kind"] is Kind.ERROR and NOT_PACKED in detail:
            values["unpacked"] = True
    # A copy with only the fields that the line has. It is a third smaller than the case that msgspec makes.
    case = object.__new__(Case)
    for key, value in values.items():
        _set_field(case, key, _SHARED[key](value) if key in _SHARED and value else value)
    return case
