"""One case on one device: turns pytest's three reports into its result."""

import time
from collections.abc import Sequence
from dataclasses import replace

import pytest

from lanewise.execute.compare import Wrong, compared, wrong_values
from lanewise.execute.device import Device
from lanewise.execute.offline import OfflineTarget
from lanewise.execute.session import DeviceSession
from lanewise.model import plain
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, MachineFault, Unavailable
from lanewise.model.kernel import Kernel
from lanewise.plugin import direct
from lanewise.plugin.identity import case_id, suites_root
from lanewise.plugin.kernels import parameters_of
from lanewise.plugin.marker import NEEDS
from lanewise.plugin.rerun import rerun_command
from lanewise.plugin.settings import RunOptions
from lanewise.plugin.tracebacks import describe_error
from lanewise.results.records import Case, Execution, Status
from lanewise.results.waivers import shipped_waivers, waived, with_likely_cause


class Attempt:
    result: Case  # once it is torn down

    def __init__(
        self,
        item: pytest.Item,
        settings: RunOptions,
        name: str,
        connection: DeviceSession | OfflineTarget | Unavailable,
        alone_with: tuple[str, ...] | None,
    ) -> None:
        self.reports: list[pytest.TestReport] = []
        self.error: BaseException | None = None
        self._alone_with = alone_with
        self._item = item
        self._needs = item.stash[NEEDS]
        self._settings = settings
        self._connection = connection
        self._capabilities = None if isinstance(connection, Unavailable) else connection.capabilities
        self._card = name if isinstance(connection, Unavailable) else connection.name  # as cuda:2, for cuda
        self._built_in = suites_root(item.path) is not None
        self.device: Device | None = None
        self._compared_before = compared.elements
        self._seconds = 0.0
        self._ran = False
        self._case = Case(case_id(item), name, self._capabilities.target if self._capabilities else name, Status.PASS)

    @property
    def compiler(self) -> CompilerInfo | None:
        return self._capabilities.compiler if self._capabilities else None

    @property
    def compiler_settings(self) -> list[str]:
        """For a built-in case: the options and variables by which its compiler is not as it was released."""
        return (
            self._connection.compiler_settings
            if self._built_in and not isinstance(self._connection, Unavailable)
            else []
        )

    def reason_to_skip(self) -> str | None:
        if not (device := self._capabilities):
            return None
        case, reasons = parameters_of(self._item), [needs.unmet_by(device) for needs in self._needs]
        return next(filter(None, [*reasons, case.kernel._unmet_by(device) if case else None]), None)

    def open_device(self) -> Device:
        if isinstance(self._connection, MachineFault):
            raise self._connection
        if not isinstance(self._connection, DeviceSession):
            raise Failure(Kind.ERROR, f"device {self._case.device}: {self._connection}")
        if not self.device:
            self.device = Device(
                self._connection, self._needs, built_in=self._built_in, alone_with=self._alone_with, skip=pytest.skip
            )
        return self.device

    def run_directly(self, item: pytest.Function) -> direct.Ending | None:
        """With no reports. Unless the case is gated out or passes, its ending must still go through `observe`."""
        if reason := self.reason_to_skip():
            self.result = replace(self._case, status=Status.SKIP, reason=reason)
            return None
        started = time.perf_counter()
        ending = direct.call(item, self.open_device(), self._case.id, self._settings.seed)
        self._seconds, self._ran = time.perf_counter() - started, True
        if ending.error or not self._checked_something():
            return ending
        self.result = self._result()
        return None

    def build(self, kernels: Sequence[Kernel]) -> None:
        """In place of the test's body, under `lanewise build`."""
        target = self._connection
        if not isinstance(target, OfflineTarget):
            raise Failure(Kind.ERROR, f"target {self._case.device}: {target}")
        reasons = [kernel._unmet_by(target.capabilities) for kernel in kernels]
        if all(reasons):
            pytest.skip(next(filter(None, reasons), "no kernel is known at collection, from parameters or globals"))
        self._case = replace(self._case, execution=Execution.COMPILED)
        failures = []
        for kernel, reason in zip(kernels, reasons, strict=True):
            try:
                if not reason and (seen := target.build(kernel, [need.min_arch for need in self._needs])):
                    self._case = replace(self._case, machine_code=seen)
            except Failure as failure:  # the others still belong in the pack
                failures.append(failure)
        if failures:
            raise failures[0]

    def observe(self, report: pytest.TestReport, call: pytest.CallInfo[None]) -> None:
        """Note one phase's outcome, and make `report` agree with it."""
        self.reports.append(report)
        self._seconds += report.duration
        self._ran |= report.when == "call"
        error = call.excinfo.value if call.excinfo else None
        if report.when == "call" and report.passed and self._built_in and not self._checked_something():
            self._fail(report, Failure(Kind.ERROR, "the case passed without launching and comparing anything"))
        elif getattr(report, "wasxfail", "").startswith("[NOTRUN]"):
            self._case = replace(self._case, status=Status.SKIP, reason=f"xfail: {report.wasxfail}")
        elif report.failed or (hasattr(report, "wasxfail") and report.skipped):
            self._fail(report, error)
        elif report.skipped and self._case.status is Status.PASS:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
            self._case = replace(self._case, status=Status.SKIP, reason=reason.removeprefix("Skipped: "))
        if report.when == "teardown":
            self.result = self._result()
            vars(report)["lanewise_case"] = self.result.to_json()
            self._drop_large_arrays()
            vars(report)["lanewise_lacks_capability"] = self._lacks_capability()
            if isinstance(self._connection, OfflineTarget):
                vars(report)["lanewise_parcel"] = self._connection.packer.take()

    def replace_result(self, result: Case) -> None:
        """Of a finished attempt, before its reports are logged."""
        self.result = result
        vars(self.reports[-1])["lanewise_case"] = result.to_json()

    def amend(self, result: Case, *notes: str) -> None:
        """As `replace_result`, for one that failed. Its report follows suit."""
        self.replace_result(result)
        report = next(report for report in self.reports if not report.passed)
        report.longrepr = "\n".join([str(report.longrepr), *map(plain.block, notes)])
        if not result.waiver:
            vars(report).pop("wasxfail", None)
            report.outcome = "failed"

    def _drop_large_arrays(self) -> None:
        """They get no replay folder, and triage would hold a copy for each attempt."""
        if self.error and self.device and (call := self.device._last_call) and call.too_large:
            self.error.__traceback__ = None
            if isinstance(self.error, Wrong):
                self.error.difference = None

    def _lacks_capability(self) -> bool:
        """Whether Lanewise skipped the case, for want of something in the device."""
        gated = self.reason_to_skip() or (self.device and self.device._lacks)
        return self.result.status is Status.SKIP and self.result.reason == gated

    def _checked_something(self) -> bool:
        if self._settings.build_for:
            return self._case.execution is Execution.COMPILED
        return bool(self.device and self.device._launches and compared.elements > self._compared_before)

    def _fail(self, report: pytest.TestReport, error: BaseException | None) -> None:
        if isinstance(error, Failure):
            kind, detail = error.kind, error.detail
        else:
            kind = Kind.MISMATCH if isinstance(error, AssertionError) and not self._built_in else Kind.ERROR
            detail = describe_error(self._item, report, error)
        seed, rerun = self._settings.seed, rerun_command(self._item, self._settings, self._card)
        case = replace(self._case, status=Status.FAIL, kind=kind, detail=detail, seed=seed, rerun=rerun, waiver=None)
        case = replace(case, **wrong_values(error))
        xfail_reason = vars(report).pop("wasxfail", None)
        if not self._settings.strict:
            if xfail_reason is not None:
                case = replace(case, status=Status.KNOWN, waiver={"origin": "user", "reason": f"xfail: {xfail_reason}"})
            else:  # the user's come first, since only those accept a regression
                waivers = [*self._settings.config.waivers, *(shipped_waivers() if self._built_in else ())]
                case = waived(case, self.compiler, waivers)
        if self._built_in and self.compiler and (case.waiver or {}).get("origin") != "user":
            case = with_likely_cause(case, self.compiler)
        if self._case.status is not Status.FAIL:  # the first failure is the cause
            self._case, self.error = case, error

        report.outcome = "skipped" if case.waiver else "failed"
        if case.waiver:
            report.wasxfail = case.waiver.get("reason") or case.waiver.get("ticket", "")
        body = f"{case.kind}: {case.detail}" if isinstance(error, Failure) else report.longreprtext
        heading = f"{case.id} on {case.device} ({case.target})"
        report.longrepr = plain.block(f"{heading}\n{body}\nseed: {seed}\nrerun: {rerun}")

    def _result(self) -> Case:
        case, device = replace(self._case, seconds=round(self._seconds, 4)), self.device
        if case.status is Status.PASS and not self._ran:  # as under --setup-only
            return replace(case, status=Status.SKIP, reason="the test's body was not run")
        if case.status is Status.SKIP or not device or not device._attempts:
            return case
        return replace(
            case,
            execution=device._execution,
            compared=compared.elements - self._compared_before,
            imitated=sorted(device._imitated) or None,
        )
