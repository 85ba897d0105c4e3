"""Reads only what a history needs of a results file, several times faster than `read_run`."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from lanewise.model.errors import Kind, UsageError
from lanewise.results.compile_time import CompileTime
from lanewise.results.reader import Run, read_run
from lanewise.results.records import Execution, Status


class BriefCase(msgspec.Struct, tag="case", gc=False):
    """Some of the fields of a `Case`."""

    id: str
    device: str
    target: str
    status: Status
    execution: Execution | None = None
    kind: Kind | None = None
    reason: str | None = None
    detail: str | None = None
    rerun: str | None = None
    unpacked: bool | None = None
    waiver: dict[str, str] | None = None
    stages: list[dict[str, str]] | None = None
    cost: dict[str, Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]] | None = None


class _End(msgspec.Struct, tag="end"):
    cases: int
    exit_code: int
    compile: CompileTime | None = None


_DECODER = msgspec.json.Decoder(BriefCase | _End)


def read_brief(header: Run) -> tuple[Run, list[BriefCase]]:
    """The rest of a run that `read_header` began: how it ended, and its cases. Raises UsageError if it is damaged."""
    with suppress(OSError, ValueError, RecursionError), header.path.open("rb") as file:
        file.readline()
        *cases, end = _decode_all(file.read())
        if isinstance(end, _End) and end.cases == len(cases) and _End not in map(type, cases):
            return replace(header, exit_code=end.exit_code, unfinished=None, compile_time=end.compile), cases
    # Anything else is rare, and the full reader knows what to make of it.
    run = read_run(header.path)
    try:
        return replace(run, cases=[]), msgspec.convert(run.cases, list[BriefCase], from_attributes=True)
    except ValueError as error:
        raise UsageError(f"{run.path} is damaged: {error}") from None


def _decode_all(text: bytes) -> list[Any]:
    try:
        return _DECODER.decode_lines(text)
    except msgspec.DecodeError:
        return list(map(_decode, text.splitlines()))


def _decode(text: bytes) -> Any:
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError:  # it refuses lone surrogates and NaN, which Python's json writes
        return msgspec.convert(json.loads(text), BriefCase | _End)
