"""The verdict on a finished run, whether one process made it or it was merged from shards."""

from collections.abc import Collection, Iterable, Sequence

from lanewise.model import plain
from lanewise.model.errors import ExitCode
from lanewise.results.records import Status
from lanewise.results.summary import Summary

FIX_FOR_SKIPS = "select cases that this device can run, or choose another device"
NOTHING_EXECUTED = "; compiled only, nothing executed"


def judge(
    summary: Summary, *, failed: int, unmet: Sequence[str], required_by: object, must_launch: Collection[str]
) -> tuple[ExitCode, str]:
    """`failed` counts tests that use no device too; `unmet` is what the run lacks of the file `required_by`.

    `must_launch` has the devices of a whole run, and is empty for a build or a shard.
    """
    untested = untested_devices(must_launch, summary.tested_devices)
    idle = [f"no case launched a kernel on {device}, which the run requires" for device in untested]
    if failed := max(failed, summary.failures):
        return ExitCode.FAILED, "\n".join([*unmet, *idle, f"FAILED: {failed} did not pass"])
    if summary.all_skipped:
        why = plain.line(summary.commonest_skip)
        return ExitCode.MISSING, f"NOT RUN: every case skipped, most with: {why}\n  fix: {FIX_FOR_SKIPS}"
    if unmet:
        return ExitCode.MISSING, "\n".join([*unmet, f"NOT ACCEPTED: {required_by} requires more"])
    if not summary.statuses:
        return ExitCode.MISSING, "NOT RUN: no selected test uses Lanewise's device fixture"
    if not summary.any_kernel or (untested and not summary.tested_devices):
        return ExitCode.MISSING, "NOT RUN: no case launched a kernel"
    if untested:
        verdict = f"NOT ACCEPTED: no case launched a kernel on {', '.join(untested)}, which the run requires"
        return ExitCode.MISSING, f"{verdict}\n  fix: {FIX_FOR_SKIPS}"
    passed, known = summary.statuses[Status.PASS], summary.statuses[Status.KNOWN]
    only = NOTHING_EXECUTED if must_launch and not summary.any_executed else ""
    if guests := summary.only_guests:
        only += plain.line(f"; this tested only {' and '.join(guests)}")
    return ExitCode.ACCEPTED, f"ACCEPTED: {passed} passed, {known} known{only}"


def untested_devices(devices: Iterable[str], tested: Iterable[str]) -> list[str]:
    """Those of `devices` that are not among `tested`. The host's count as one, since each takes its own dialect."""

    def whole(name: str) -> str:
        return "host" if name.startswith("host:") else name

    covered = set(map(whole, tested))
    return [name for name in devices if whole(name) not in covered]


def other_failures(count: int) -> list[str]:
    """The shortfall that stands for failed tests which have no result line."""
    return [f"{count} tests that use no device failed"] * bool(count)
