"""Failures that are known, and accepted for certain releases of a compiler."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from lanewise.model.capabilities import ON_SIMULATOR, CompilerInfo, CompilerRange, real_target, without_chip
from lanewise.model.errors import Kind, UsageError
from lanewise.results import validate
from lanewise.results.records import Case, Status
from lanewise.results.steps import FRONT_END

SHIPPED = Path(__file__).with_name("known_issues.toml")
_REQUIRED = ("case", "target", "compiler", "kind")
_KEYS = (*_REQUIRED, "reason", "ticket", "expires")
_SHIPPED_KEYS = (*_KEYS, "stage", "varying", "components", "wrong_sha256")


@dataclass(frozen=True)
class Waiver:
    """A rule that accepts failures of certain cases, targets, compiler releases and kinds."""

    cases: tuple[str, ...]
    targets: tuple[str, ...]
    compilers: tuple[CompilerRange, ...]
    kinds: tuple[Kind, ...]
    reason: str
    ticket: str
    expires: date | None  # the last day on which it applies
    origin: str  # "shipped" or "user"
    # Only a shipped known issue has the rest.
    stage: str | None = None  # the one that has the bug, if that is known
    varying: bool = False  # whether its wrong values differ from run to run
    components: tuple[CompilerRange, ...] = ()  # the compilers behind the named one with which it was seen
    wrong_sha256: tuple[str, ...] = ()  # how those of its cases begin, by which it is known under other components

    def covers(self, case: Case, compiler: CompilerInfo) -> bool:
        in_scope = self.on_target(case) and self.has_stage(compiler) and self._has_components(case, compiler)
        return in_scope and self.resembles(case, compiler)

    def resembles(self, case: Case, compiler: CompilerInfo) -> bool:
        """As `covers`, on any target, with any components, and whichever stage is the named release."""
        return case.kind in self.kinds and self.names(case, compiler)

    def names(self, case: Case, compiler: CompilerInfo) -> bool:
        return any(matches(pattern, case.id) for pattern in self.cases) and any(
            compiler in releases for releases in self.compilers
        )

    def has_stage(self, compiler: CompilerInfo) -> bool:
        """A known issue speaks for no other assembler than the one that it was seen with, unless it lies before it."""
        stage = compiler if self.stage == FRONT_END else compiler.last_stage
        return self.origin == "user" or any(stage in releases for releases in self.compilers)

    def on_target(self, case: Case) -> bool:
        """A known issue is about machine code, wherever that runs. A user's waiver covers only what it names."""
        target = case.target.lower()
        if self.origin == "shipped":
            return any(matches(real_target(pattern), real_target(target)) for pattern in self.targets)
        is_build = case.device.lower().replace(":", "/") in (target, target.partition("/")[2])
        any_gpu = None if is_build else without_chip(target)
        return any(matches(pattern, name) for pattern in self.targets for name in (target, any_gpu) if name)

    def _has_components(self, case: Case, compiler: CompilerInfo) -> bool:
        behind = [CompilerInfo(name, version, "", "", "") for name, version in compiler.components.items()]
        seen = all(any(each in releases for each in (compiler, *behind)) for releases in self.components)
        return seen or (case.wrong_sha256 or "").startswith(self.wrong_sha256)

    def expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today

    def record(self) -> dict[str, str]:
        """As a `known` result carries it."""
        listed = zip(_REQUIRED, (self.cases, self.targets, self.compilers, self.kinds), strict=True)
        rest = {"reason": self.reason, "ticket": self.ticket, "expires": self.expires, "origin": self.origin}
        return {key: " | ".join(map(str, values)) for key, values in listed} | {
            key: str(value) for key, value in rest.items() if value
        }

    def __str__(self) -> str:
        return f"{' | '.join(self.cases)} ({self.ticket or self.reason})"


def matches(pattern: str, text: str) -> bool:
    """`*` stands for any text. Brackets are themselves, since every id has them."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    position = len(first)
    for piece in middle:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.startswith(first) and text.endswith(last, position)


def waived(case: Case, compiler: CompilerInfo | None, waivers: Iterable[Waiver], today: date | None = None) -> Case:
    """`case` as `known` if it failed, always or at times, and a waiver in force covers that; else as it is."""
    if case.status in (Status.FAIL, Status.FLAKY) and compiler:
        for waiver in waivers:
            if waiver.covers(case, compiler) and not waiver.expired(today or date.today()):
                return replace(case, status=Status.KNOWN, waiver=waiver.record())
    return case


def with_likely_cause(case: Case, compiler: CompilerInfo) -> Case:
    """A built-in case that failed, with its known issue's stage, or else with the issue that it only resembles."""
    alike = [waiver for waiver in shipped_waivers() if waiver.resembles(case, compiler)]
    if not alike:
        return case
    if covering := [waiver for waiver in alike if waiver.covers(case, compiler)]:
        return replace(case, stage=covering[0].stage)
    issue = alike[0]
    if not issue.on_target(case):
        seen = f"on {', '.join(issue.targets)}"
    elif not issue.has_stage(compiler):
        seen = f"where {', '.join(map(str, issue.compilers))} makes the machine code"
    else:
        seen = f"with {', '.join(map(str, issue.components))}"
    note = f"likely cause: the known issue '{issue.reason}', which has been confirmed only {seen}"
    return replace(case, likely_cause=issue.reason, detail=f"{case.detail}\n{note}")


def varying_issue(case: Case, compiler: CompilerInfo) -> Waiver | None:
    """The known issue that covers `case`, if it is one whose wrong values differ from run to run."""
    return next((waiver for waiver in shipped_waivers() if waiver.varying and waiver.covers(case, compiler)), None)


def may_be_known(case: Case, compiler: CompilerInfo) -> bool:
    """Whether a known issue would cover some failure of this case."""
    return any(waiver.on_target(case) and waiver.names(case, compiler) for waiver in shipped_waivers())


def idle_waivers(waivers: Iterable[Waiver], cases: Iterable[Case], today: date | None = None) -> Iterator[str]:
    """A line for each waiver that has expired, or that applied to none of `cases`. The `known` ones are enough."""
    applied = {frozenset(case.waiver.items()) for case in cases if case.waiver}
    for waiver in waivers:
        if waiver.expired(today or date.today()):
            yield f"expired waiver, since {waiver.expires}: {waiver}"
        elif frozenset(waiver.record().items()) not in applied:
            yield f"unused waiver: {waiver}"


@cache
def shipped_waivers() -> list[Waiver]:
    """The known issues that come with Lanewise."""
    entries = tomllib.loads(SHIPPED.read_text(encoding="utf-8"))["waiver"]
    return [parse_waiver(entry, origin="shipped") for entry in entries]


def parse_waiver(typed: object, *, origin: str) -> Waiver:
    """Check one `[[waiver]]` table. Its `origin` is "shipped" or "user". Raises UsageError."""
    entry = validate.table(typed, _SHIPPED_KEYS if origin == "shipped" else _KEYS)
    listed = {key: validate.texts(key, entry.get(key, [])) for key in _REQUIRED}
    if missing := [key for key, values in listed.items() if not values]:
        raise UsageError(f"a waiver needs {' and '.join(missing)}")
    reason, ticket = (validate.text(key, entry.get(key, "")) for key in ("reason", "ticket"))
    if not (reason or ticket):
        raise UsageError("a waiver needs a reason or a ticket")
    compilers = tuple(map(validate.compiler_range, listed["compiler"]))
    for releases in compilers:
        # A user may wait for a vendor's fix; Lanewise may not speak for releases that it has not seen.
        if origin == "shipped" and not releases.closed:
            raise UsageError(f"the range '{releases}' must be closed, or it would also waive future releases")
    return Waiver(
        cases=listed["case"],
        targets=tuple(map(_target_pattern, listed["target"])),
        compilers=compilers,
        kinds=tuple(Kind(validate.choice("kind", kind, Kind)) for kind in listed["kind"]),
        reason=reason,
        ticket=ticket,
        expires=validate.day("expires", entry["expires"]) if "expires" in entry else None,
        origin=origin,
        stage=entry.get("stage"),
        varying=entry.get("varying") is True,
        components=tuple(map(validate.compiler_range, validate.texts("components", entry.get("components", [])))),
        wrong_sha256=validate.texts("wrong_sha256", entry.get("wrong_sha256", [])),
    )


def _target_pattern(text: str) -> str:
    pattern = text.lower()
    if re.match("sim($|[:/])", pattern):  # a device's name, which no target begins with
        nearest = f"hip/{pattern[4:] or '*'}{ON_SIMULATOR}"
        raise UsageError(
            f"the target {text!r} is the name of a simulated device, and not its target; did you mean {nearest!r}?"
        )
    if "/" in pattern or "*" in pattern:
        return pattern
    backend, _, selector = pattern.partition(":")
    nearest = "sycl/cpu" if selector == "cpu" else f"{backend}/*" if backend.isalpha() else f"*/{backend}"
    raise UsageError(f"the target {text!r} is not a back end and an architecture; did you mean {nearest!r}?")
