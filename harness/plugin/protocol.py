"""Takes each case through its first run and any reruns, and has its result logged."""

import warnings
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import NoReturn
from weakref import WeakKeyDictionary

import pytest
from _pytest.runner import runtestprotocol  # what every plugin that reruns tests relies on

from lanewise.execute.device import Device
from lanewise.execute.known_issues import confirm_known_issue
from lanewise.execute.races import in_both_orders
from lanewise.execute.recovery import CannotGoOn, Recovery
from lanewise.execute.run import Attempt, CaseSpec
from lanewise.execute.target import Target
from lanewise.execute.thread_order import Order
from lanewise.execute.triage import Allowance, Triage, repeated
from lanewise.execute.unbatched import judged_alone
from lanewise.model.errors import ExitCode, Failure, Kind, MachineFault, Unavailable
from lanewise.plugin import direct
from lanewise.plugin.distributed.worker import Worker
from lanewise.plugin.identity import suites_root
from lanewise.plugin.kernels import can_run_twice, kernels_of
from lanewise.plugin.marker import NEEDS
from lanewise.plugin.phases import Phases, publish
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.settings import RunOptions
from lanewise.replay.folder import with_replay

# A test's case and device, or that device's baseline.
Locate = Callable[[pytest.Item, bool], tuple[CaseSpec, Target | Unavailable]]
_PHASES = pytest.StashKey[Phases]()


class Protocol:
    """pytest's hooks around one test."""

    def __init__(
        self, settings: RunOptions, locate: Locate, overseer: Worker | Recorder | None, *, asked: bool
    ) -> None:
        """`asked` is whether the run is meant for Lanewise. Another keeps pytest's protocol if it needs no reruns."""
        self.calls_directly = False
        self._settings, self._locate, self._overseer = settings, locate, overseer
        self._worker = overseer if isinstance(overseer, Worker) else None
        self._triage = Triage((self._worker or Allowance(settings.triage)).refusal)
        self._recovery = Recovery() if asked or settings.triage or settings.repeat > 1 else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """As pytest's own, but the reports are held back until any reruns have settled the result."""
        if NEEDS not in item.stash:
            return None
        built_in = suites_root(item.path) is not None
        own = self._locate(item, False)
        users = own[1] if isinstance(own[1], Target) and not built_in else None  # the device of a user's test
        first_order = Order.COMPARED if users and users.backend.orders_threads else Order.USUAL
        batches = bool(users and users.builder.has_user_batches and can_run_twice(item))
        if not (self._recovery or built_in or batches or first_order is Order.COMPARED):
            return None
        # Weak, since each attempt holds its launch's arrays, and there may be thousands.
        reports = WeakKeyDictionary[Attempt, list[pytest.TestReport]]()
        directly = self.calls_directly and not (self._worker and self._worker.is_condemned(item))

        def run(
            alone_with: tuple[str, ...] | None = None,
            *,
            on_baseline: bool = False,
            order: Order = first_order,
            may_batch: bool = False,
        ) -> Attempt:
            case, target = self._locate(item, True) if on_baseline else own
            if directly:
                attempt, reports[attempt] = direct.run(item, case, target, alone_with, strict=self._settings.strict)
                return attempt
            phases = self._begin(item, replace(case, order=order, may_batch=may_batch), target, alone_with)
            item._report_sections.clear()  # or a rerun would show the output of earlier runs too
            # pytest must not keep a module set up for a test that it will never see.
            reports[phases.attempt] = runtestprotocol(
                item, log=False, nextitem=None if self.calls_directly else nextitem
            )
            return phases.attempt

        def rerun(
            alone_with: tuple[str, ...] | None = None, *, on_baseline: bool = False, order: Order = Order.USUAL
        ) -> Attempt:
            return run(alone_with, on_baseline=on_baseline, order=order).checked()

        if not self.calls_directly:
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        attempt = run(may_batch=batches)
        try:
            # A fixture of wider scope is torn down only once, so no rerun would show that failure.
            if not any(report.failed for report in reports[attempt] if report.when == "teardown"):
                attempt = judged_alone(attempt, run, partial(run, may_batch=True), partial(_warn, item))
            attempt = self._recovery.settle(attempt, run) if self._recovery else attempt
            confirm_known_issue(attempt, rerun)
            attempt = repeated(attempt, rerun, self._settings.repeat)
            attempt = in_both_orders(attempt, rerun, partial(_warn, item))
            if self._settings.triage and self._triage.examine(attempt, rerun) and (out := self._settings.out):
                case = with_replay((self._worker and self._worker.outbox) or out, attempt)
                note = f"replay: {out / case.replay}" if case.replay else str(case.detail).rpartition("\n")[2]
                attempt.amend(note, replay=case.replay, detail=case.detail)
        except CannotGoOn as lost:
            del reports[attempt]  # they say nothing about the case
            self._halt(str(lost))
        except Unavailable as problem:  # in a rerun, so the first result stands
            self._halt(str(problem))
        finally:  # an interruption must not lose the first result
            if attempt in reports:
                self._log(item, attempt, reports[attempt])
        return True

    def _begin(
        self, item: pytest.Item, case: CaseSpec, target: Target | Unavailable, alone_with: tuple[str, ...] | None = None
    ) -> Phases:
        attempt = Attempt(replace(case, skip=pytest.skip), target, alone_with)
        item.stash[_PHASES] = phases = Phases(attempt, strict=self._settings.strict)
        return phases

    def _log(self, item: pytest.Item, attempt: Attempt, reports: list[pytest.TestReport]) -> None:
        if reports:
            publish(attempt, reports)
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        elif self._worker:
            self._worker.send_result(item, attempt.result)
        else:
            direct.log_uneventful(item.config, item.nodeid, attempt.result.to_json())

    def _halt(self, why: str) -> NoReturn:
        if self._overseer:
            self._overseer.halt(why)
        pytest.exit(why, ExitCode.INCOMPLETE)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if NEEDS in item.stash:
            phases = item.stash.get(_PHASES, None) or self._begin(item, *self._locate(item, False))
            if reason := phases.attempt.lacks:
                item.add_marker(pytest.mark.skip(reason=reason))
            if self._settings.build_for and isinstance(item, pytest.Function):
                phases.kernels = kernels_of(item)
                item.fixturenames = []  # a build runs none of a test's code
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        __tracebackhide__ = True
        if (phases := pyfuncitem.stash.get(_PHASES, None)) and phases.kernels is not None:
            phases.attempt.build(phases.kernels)
            return True
        return None

    def device_for(self, item: pytest.Item) -> Device:
        """What the `device` fixture gives."""
        if _PHASES not in item.stash:
            raise Failure(Kind.ERROR, "Lanewise's device fixture must be an argument of the test or of its fixtures")
        return item.stash[_PHASES].attempt.open_device()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if phases := item.stash.get(_PHASES, None):
            error = call.excinfo.value if call.excinfo else None
            if isinstance(error, MachineFault) and not self._recovery:
                self._halt(str(error))
            phases.observe(report, error)
            if call.when == "teardown":
                del item.stash[_PHASES]
        return report


def _warn(item: pytest.Item, text: str) -> None:
    """Not by `item.warn`, which under `-W error` would raise where no test is running."""
    message = warnings.WarningMessage(
        pytest.PytestWarning(text), pytest.PytestWarning, str(item.path), item.location[1] or 0
    )
    arguments = {"warning_message": message, "when": "runtest", "nodeid": item.nodeid, "location": None}
    item.ihook.pytest_warning_recorded.call_historic(kwargs=arguments)
