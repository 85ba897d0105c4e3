"""Failures that are known, and accepted for certain releases of a compiler."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from lanewise.capabilities import CompilerInfo, CompilerRange
from lanewise.errors import Kind, UsageError, unknown
from lanewise.results.records import Case, Status

SHIPPED = Path(__file__).with_name("known_issues.toml")
_KEYS = ("case", "target", "compiler", "kind", "reason", "ticket")


@dataclass(frozen=True)
class Waiver:
    case: str
    target: str
    compiler: CompilerRange
    kind: Kind
    reason: str
    ticket: str
    origin: str  # "shipped" or "user"

    def covers(self, case: Case, compiler: CompilerInfo) -> bool:
        return (
            case.kind is self.kind
            and matches(self.case, case.id)
            and matches(self.target, case.target)
            and compiler in self.compiler
        )


def matches(pattern: str, text: str) -> bool:
    """`*` stands for any text. Brackets are themselves, since every id has them."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None


def waived(case: Case, compiler: CompilerInfo | None, waivers: Iterable[Waiver]) -> Case:
    """`case` as `known` if it failed and a waiver covers that, and else as it is."""
    if case.status is Status.FAIL and compiler:
        for waiver in waivers:
            if waiver.covers(case, compiler):
                applied = {name: str(value) for name, value in vars(waiver).items() if str(value)}
                return replace(case, status=Status.KNOWN, waiver=applied)
    return case


@cache
def shipped_waivers() -> list[Waiver]:
    entries = tomllib.loads(SHIPPED.read_text(encoding="utf-8"))["waiver"]
    return [parse_waiver(entry, origin="shipped") for entry in entries]


def parse_waiver(entry: Mapping[str, Any], *, origin: str) -> Waiver:
    for key in entry.keys() - set(_KEYS):
        raise unknown("key", key, _KEYS)
    if missing := [key for key in ("case", "target", "compiler", "kind") if key not in entry]:
        raise UsageError(f"a waiver needs {' and '.join(missing)}")
    if not (entry.get("reason") or entry.get("ticket")):
        raise UsageError("a waiver needs a reason or a ticket")
    if entry["kind"] not in list(Kind):
        raise unknown("kind", entry["kind"], Kind)
    compiler = CompilerRange.parse(entry["compiler"])
    if not compiler.closed:
        raise UsageError(f"the range {entry['compiler']!r} must be closed, or it would waive releases yet to come")
    reason, ticket = entry.get("reason", ""), entry.get("ticket", "")
    return Waiver(entry["case"], entry["target"], compiler, Kind(entry["kind"]), reason, ticket, origin)
