"""Joins the shards of a run into the run that they would have been. docs/running.md has the rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import ExitCode, UsageError
from lanewise.results.caveats import caveats
from lanewise.results.config import Require
from lanewise.results.devices import read_device, unlike, variations
from lanewise.results.file import ResultsWriter
from lanewise.results.folder import REPLAYS
from lanewise.results.reader import Run
from lanewise.results.records import Case, Status
from lanewise.results.replay_transfer import read_folder, write_folder
from lanewise.results.summary import Summary
from lanewise.results.verdict import judge, other_failures

_MACHINES_OWN = ("config", "toolchain", "assembler", "prebuilt")  # paths; what they led to is compared instead
_OF_THE_WHOLE = ("command", "seed", "options", "versions", "toolchain", "namesakes")  # in a shard's header


class NotOneRun(Exception):
    """Its arguments say why, one reason each."""


@dataclass(frozen=True)
class Part:
    """A run that says that it is a shard."""

    run: Run
    index: int
    count: int
    partition: str  # a hash of which test went to which shard
    cases: int  # in all the shards
    require: Require
    devices: dict[str, Capabilities]

    @classmethod
    def of(cls, run: Run) -> "Part":
        try:
            shard = run.header["shard"]
            devices, features, least = (shard["require"][key] for key in ("devices", "features", "min_native_cases"))
            return cls(
                run,
                int(shard["index"]),
                int(shard["count"]),
                str(shard["partition"]),
                int(shard["cases"]),
                Require(tuple(map(str, devices)), tuple(map(str, features)), int(least)),
                {device["name"]: read_device(device) for device in run.devices},
            )
        except (LookupError, TypeError, ValueError) as error:
            raise UsageError(f"{run.path} is damaged at line 1: it does not describe its shard ({error!r})") from None

    @property
    def terms(self) -> dict[str, object]:
        """All that the shards of one run agree on, besides their devices."""
        header = self.run.header
        options = {key: value for key, value in header.get("options", {}).items() if key not in _MACHINES_OWN}
        return {
            "number of shards": self.count,
            "release of Lanewise": header.get("versions", {}).get("lanewise"),
            "seed": header.get("seed"),
            "[require]": vars(self.require),
            **{f"selection ({key})": _unordered(value) for key, value in self.selection.items()},
            **{f"option {key}": value for key, value in options.items()},
        }

    @property
    def waivers(self) -> object:
        """Or else which shard a case fell into would decide whether its failure counts."""
        return _unordered(self.run.header["shard"].get("waivers", []))

    @property
    def selection(self) -> dict[str, Any]:
        return {key: value for key, value in self.run.header.get("selection", {}).items() if key != "shard"}

    @property
    def other_failures(self) -> int:
        """Those with no result line. Not all are counted: a file that does not collect shows only in the exit code."""
        explained = any(case.status in (Status.FAIL, Status.FLAKY) for case in self.run.cases)
        return self.run.other_failures or int(self.run.exit_code == ExitCode.FAILED and not explained)


@dataclass(frozen=True)
class Merged:
    """The counts, closing lines and exit code of a run that was joined from shards."""

    summary: Summary
    notes: list[str]
    code: ExitCode


def merge(runs: Sequence[Run], out: Path, *, overwrite: bool) -> Merged:
    """Raises NotOneRun, and then writes nothing."""
    if any(out.resolve() == run.path.resolve().parent for run in runs):
        raise UsageError(f"{out} contains one of the shards; choose another folder for --out")
    parts = _parts(runs)
    first, summary = parts[0], Summary()
    header, warnings = first.run.header, [line for part in parts for line in variations(first.devices, part.devices)]
    writer = ResultsWriter(out, overwrite=overwrite, beside=[REPLAYS])
    kept = {key: header[key] for key in _OF_THE_WHOLE if key in header}
    homes = [run.header.get("homes") for run in runs]  # which older shards lack
    kept["homes"] = sorted({str(home) for each in homes for home in each or ()}) if all(homes) else None
    started = min(str(part.run.header.get("started")) for part in parts)
    try:
        writer.begin(first.devices, **kept, started=started, selection=first.selection, merged_from=first.count)
        for part in parts:
            if part.run.compile_time:
                writer.compile_time.include(part.run.compile_time)
            for case in part.run.cases:
                summary.add(case := _carried(case, part.run.path.parent, out, warnings))
                writer.add(case)
        unmet = first.require.unmet(first.devices, summary.native_cases())
        others = sum(part.other_failures for part in parts)
        required_by = header.get("options", {}).get("config")
        failed, must_launch = summary.failures + others, () if first.run.is_build else first.devices
        code, verdict = judge(summary, failed=failed, unmet=unmet, required_by=required_by, must_launch=must_launch)
        shortfalls = [*unmet, *other_failures(others)]
        writer.end(cases=summary.statuses.total(), exit_code=code, shortfalls=shortfalls, other_failures=others)
    finally:
        writer.close()
    notes = [f"warning: {warning}" for warning in dict.fromkeys(warnings)]
    notes += caveats(first.run.devices)
    return Merged(summary, [*notes, f"results: {writer.path}", verdict], code)


def _parts(runs: Sequence[Run]) -> list[Part]:
    if reasons := [reason for run in runs if (reason := _unfit(run))]:
        raise NotOneRun(*reasons)
    parts = sorted(map(Part.of, runs), key=lambda part: part.index)
    # Each check makes sense only once those before it hold.
    for check in (_mismatches, _gaps_and_twins, _overlaps):
        if reasons := list(check(parts)):
            raise NotOneRun(*reasons)
    return parts


def _unfit(run: Run) -> str | None:
    if why := run.why_no_verdict:
        return f"{run.path} is incomplete: {why}"
    return None if "shard" in run.header else f"{run.path} is a whole run, not a shard"


def _mismatches(parts: Sequence[Part]) -> Iterator[str]:
    first, wanted = parts[0], parts[0].terms
    for part in parts[1:]:
        found = part.terms
        differing = [key for key in wanted | found if found.get(key) != wanted.get(key)]
        reasons = [f"its {key} is {found.get(key)!r}, not {wanted.get(key)!r}" for key in differing]
        reasons += ["its lanewise.toml has different waivers"] * (part.waivers != first.waivers)
        reasons += unlike(first.devices, part.devices)
        if reasons or part.partition != first.partition:
            why = reasons[0] if reasons else "it was made from a different set of tests"
            yield f"{part.run.path} does not match {first.run.path}: {why}"


def _gaps_and_twins(parts: Sequence[Part]) -> Iterator[str]:
    count, given = parts[0].count, defaultdict(list)
    for part in parts:
        given[part.index].append(str(part.run.path))
    yield from (f"shard {index}/{count} is missing" for index in range(1, count + 1) if index not in given)
    for index, paths in given.items():
        if len(paths) > 1:
            yield f"shards overlap: {' and '.join(paths)} are both shard {index}/{count}"


def _overlaps(parts: Sequence[Part]) -> Iterator[str]:
    holders: dict[tuple[str, str], Part] = {}
    for part in parts:
        for case in part.run.cases:
            if (holder := holders.setdefault((case.id, case.device), part)) is not part:
                yield f"shards overlap: {holder.run.path} and {part.run.path} both contain {case.id}"
                return
    if (held := sum(len(part.run.cases) for part in parts)) != parts[0].cases:
        yield f"cases are missing: the run has {parts[0].cases}, but its shards contain {held}"


def _carried(case: Case, source: Path, out: Path, warnings: list[str]) -> Case:
    """The case, once its replay folder is in `out`; or else without one."""
    if case.replay:
        try:
            write_folder(out, case.replay, read_folder(source, case.replay))
        except (OSError, ValueError) as problem:
            warnings.append(f"the replay folder of {case.id} is left out: {problem}")
            return replace(case, replay=None)
    return case


def _unordered(value: object) -> object:
    return sorted(map(str, value)) if isinstance(value, list) else value
