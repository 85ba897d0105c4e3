"""Between an attempt at a case and pytest's reports of it."""

import pytest

from lanewise.execute.device import NotExecuted
from lanewise.execute.run import Attempt, UnexpectedPass
from lanewise.model import plain
from lanewise.model.errors import Failure, Kind
from lanewise.model.kernel import Kernel
from lanewise.results.records import Case, Status


class Phases:
    """The reports of one attempt, which are made to agree with its result."""

    def __init__(self, attempt: Attempt, *, strict: bool) -> None:
        self.attempt = attempt
        self.reports: list[pytest.TestReport] = []
        self.kernels: list[Kernel] | None = None  # to build, in place of running the test
        self._strict = strict

    def observe(self, report: pytest.TestReport, error: BaseException | None) -> None:
        """Take in one phase's outcome."""
        attempt, xfail = self.attempt, getattr(report, "wasxfail", None)
        self.reports.append(report)
        if isinstance(error, NotExecuted):
            _show_not_executed(report, attempt)
        elif xfail and xfail.startswith("[NOTRUN]"):
            attempt.skip(f"xfail: {xfail}")
        elif report.failed or (xfail is not None and report.skipped):
            waiver = None if xfail is None or self._strict else xfail_waiver(xfail)
            # A strict xfail that passes raises nothing.
            error = error or UnexpectedPass(Kind.ERROR, report.longreprtext or "it failed, and raised no exception")
            show_failure(report, attempt.fail(error, waiver), error)
        elif report.skipped:
            attempt.skip(reason_of(report))
        elif report.when == "call":
            try:
                attempt.require_a_check()
            except Failure as failure:
                show_failure(report, attempt.fail(failure), failure)
        if report.when == "teardown":
            if not any(each.when == "call" for each in self.reports):  # as under --setup-only
                attempt.skip("the test's body was not run")
            publish(attempt.finish(sum(each.duration for each in self.reports)), self.reports)


def xfail_waiver(reason: str) -> dict[str, str]:
    """An xfail counts as its user's waiver."""
    return {"origin": "user", "reason": f"xfail: {reason}"}


def publish(attempt: Attempt, reports: list[pytest.TestReport]) -> None:
    """Put the result on the last report, and what reruns have shown on the one that failed."""
    case = attempt.result
    lacks = case.status is Status.SKIP and case.reason == attempt.lacks
    vars(reports[-1]).update(lanewise_case=case.to_json(), lanewise_lacks_capability=lacks)
    if attempt.parcel:
        vars(reports[-1]).update(lanewise_parcel=attempt.parcel)
    if attempt.notes:
        # A subtest that fails has a report of its own, and leaves these three passed.
        report = min(reports, key=lambda report: (report.passed, report.passed and report.when != "call"))
        report.longrepr = "\n".join([str(report.longrepr or case.detail), *map(plain.block, attempt.notes)])
        _show_waiver(report, case)


def show_failure(report: pytest.TestReport, case: Case, error: BaseException | None) -> None:
    """With the command that runs it again."""
    body = f"{case.kind}: {case.detail}" if isinstance(error, Failure) else report.longreprtext
    if case.on_simulator and case.kind is Kind.ERROR and not isinstance(error, Failure):
        body += f"\n{case.kind}: {case.detail}"  # or a plain assertion would read as a mismatch
    heading = f"{case.id} on {case.device} ({case.target})"
    report.longrepr = plain.block(f"{heading}\n{body}\nseed: {case.seed}\nrerun: {case.rerun}")
    _show_waiver(report, case)


def reason_of(skipped: pytest.TestReport | pytest.CollectReport) -> str:
    """As it was given to pytest."""
    reason = skipped.longrepr[2] if isinstance(skipped.longrepr, tuple) else str(skipped.longrepr)
    return reason.removeprefix("Skipped: ")


def _show_not_executed(report: pytest.TestReport, attempt: Attempt) -> None:
    """An xfail is about values too, so it says nothing here."""
    vars(report).pop("wasxfail", None)
    report.outcome, report.longrepr = "passed", None
    if report.when == "setup":
        attempt.skip(reason := "a fixture needs the outputs of a launch, and a dry run has none")
        report.outcome, report.longrepr = "skipped", (report.location[0], 0, reason)


def _show_waiver(report: pytest.TestReport, case: Case) -> None:
    vars(report).pop("wasxfail", None)
    report.outcome = "skipped" if case.waiver else "failed"
    if case.waiver:
        report.wasxfail = case.waiver.get("reason") or case.waiver.get("ticket", "")
