"""The verdict on a finished run, whether one process made it or it was merged from shards."""

from collections.abc import Sequence

from lanewise.errors import ExitCode
from lanewise.results.records import Status
from lanewise.results.summary import Summary


def judge(summary: Summary, *, failed: int, unmet: Sequence[str], required_by: object) -> tuple[ExitCode, str]:
    """`failed` counts tests that use no device too; `unmet` is what the run lacks of the file `required_by`."""
    if failed := max(failed, summary.failures):
        return ExitCode.FAILED, "\n".join([*unmet, f"FAILED: {failed} did not pass"])
    if summary.all_skipped:
        fix = "select cases that this device can run, or name another device"
        return ExitCode.MISSING, f"NOT RUN: every case skipped, most with: {summary.commonest_skip}\n  fix: {fix}"
    if unmet:
        return ExitCode.MISSING, "\n".join([*unmet, f"NOT ACCEPTED: {required_by} requires more"])
    if not summary.statuses:
        return ExitCode.MISSING, "NOT RUN: no selected test uses Lanewise's device fixture"
    if not summary.any_kernel:
        return ExitCode.MISSING, "NOT RUN: no case launched a kernel"
    passed, known = summary.statuses[Status.PASS], summary.statuses[Status.KNOWN]
    return ExitCode.ACCEPTED, f"ACCEPTED: {passed} passed, {known} known"


def other_failures(count: int) -> list[str]:
    """The shortfall that stands for failed tests which have no result line."""
    return [f"{count} tests that use no device failed"] * bool(count)
