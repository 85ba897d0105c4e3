"""Takes each case through its gate, its body and any reruns, and has its result logged."""

from collections.abc import Callable, Generator
from functools import partial
from typing import NoReturn

import pytest
from _pytest.runner import runtestprotocol  # what every plugin that reruns tests relies on

from lanewise.execute.device import Device
from lanewise.model.errors import ExitCode, Failure, Kind, MachineFault, Unavailable
from lanewise.model.kernel import Kernel
from lanewise.plugin import direct, known_issues
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.distributed.worker import Worker
from lanewise.plugin.identity import suites_root
from lanewise.plugin.kernels import kernels_of
from lanewise.plugin.marker import NEEDS
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.recovery import CannotGoOn, Recovery
from lanewise.plugin.settings import RunOptions
from lanewise.plugin.triage import Allowance, Triage

_KERNELS = pytest.StashKey[list[Kernel]]()
_ATTEMPT = pytest.StashKey[Attempt]()

Begin = Callable[[pytest.Item, tuple[str, ...] | None, bool], Attempt]  # the last is whether it is on the baseline


class Protocol:
    def __init__(self, settings: RunOptions, begin: Begin, overseer: Worker | Recorder | None, *, asked: bool) -> None:
        """`asked` is whether the run is meant for Lanewise. Another keeps pytest's protocol if it needs no reruns."""
        self.calls_directly = False
        self._settings = settings
        self._begin = begin
        self._overseer = overseer
        self._worker = worker = overseer if isinstance(overseer, Worker) else None
        triage = Triage(settings, (worker or Allowance(settings.triage)).refusal, worker.outbox if worker else None)
        self._triage = triage if settings.triage or settings.repeat > 1 else None
        self._recovery = Recovery() if self._triage or asked else None
        self._alone_with: tuple[str, ...] | None = None
        self._on_baseline = False
        self._handed_over: tuple[Attempt, direct.Ending] | None = None
        self._finished: list[Attempt] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """As pytest's own, but the reports are held back until any reruns have settled the result."""
        if NEEDS not in item.stash or not (self._recovery or suites_root(item.path)):
            return None
        # pytest must not keep a module set up for a test that it will never see.
        following = None if self.calls_directly else nextitem

        def run(alone_with: tuple[str, ...] | None = None, *, on_baseline: bool = False) -> list[pytest.TestReport]:
            self._alone_with, self._on_baseline = alone_with, on_baseline
            return runtestprotocol(item, log=False, nextitem=following)

        def rerun(alone_with: tuple[str, ...] | None = None, *, on_baseline: bool = False) -> Attempt:
            run(alone_with, on_baseline=on_baseline)
            return self._finished.pop()

        def checked(alone_with: tuple[str, ...] | None = None, *, on_baseline: bool = False) -> Attempt:
            if isinstance((again := rerun(alone_with, on_baseline=on_baseline)).error, Unavailable):
                raise again.error
            return again

        if not self.calls_directly:
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = [] if self.calls_directly and self._ends_uneventfully(item) else run()
        attempt = self._finished.pop() if self._finished else None
        try:
            if attempt:
                if self._recovery:
                    attempt = self._recovery.settle(attempt, rerun)
                known_issues.confirm(attempt, partial(checked, on_baseline=True))
                if self._settings.build_for:
                    known_issues.pack_baseline(attempt, partial(checked, on_baseline=True))
                if self._triage:
                    attempt = self._triage.settle(attempt, checked)
        except Unavailable as problem:  # in a rerun, so the first result stands
            self._halt(str(problem))
        except CannotGoOn as lost:
            attempt, reports = None, []  # they say nothing about the case
            self._halt(str(lost))
        finally:  # an interruption must not lose the first result
            reports = attempt.reports if attempt else reports
            if reports:
                self._log(item, reports)
            elif attempt:
                self._log_uneventful(item, attempt)
        return True

    def _ends_uneventfully(self, item: pytest.Item) -> bool:
        """If not, the attempt is left for pytest's phases to finish."""
        assert isinstance(item, pytest.Function)
        if self._worker and self._worker.is_condemned(item):
            return False
        attempt = self._begin(item, None, False)
        if ending := attempt.run_directly(item):
            self._handed_over = attempt, ending
        else:
            self._finished = [attempt]
        return not ending

    def _log(self, item: pytest.Item, reports: list[pytest.TestReport]) -> None:
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _log_uneventful(self, item: pytest.Item, attempt: Attempt) -> None:
        if self._worker:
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
            attempt = (
                self._handed_over[0] if self._handed_over else self._begin(item, self._alone_with, self._on_baseline)
            )
            item.stash[_ATTEMPT] = attempt
            if reason := attempt.reason_to_skip():
                item.add_marker(pytest.mark.skip(reason=reason))
            if self._settings.build_for and isinstance(item, pytest.Function):
                item.stash[_KERNELS] = kernels_of(item)
                item.fixturenames = []  # a build runs none of a test's code
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        __tracebackhide__ = True
        if self._handed_over:
            self._handed_over[1].repeat()
        elif _KERNELS in pyfuncitem.stash:
            pyfuncitem.stash[_ATTEMPT].build(pyfuncitem.stash[_KERNELS])
        else:
            return None
        return True

    def device_for(self, item: pytest.Item) -> Device:
        if _ATTEMPT not in item.stash:
            raise Failure(Kind.ERROR, "Lanewise's device fixture must be an argument of the test or of its fixtures")
        return item.stash[_ATTEMPT].open_device()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if attempt := item.stash.get(_ATTEMPT, None):
            if call.excinfo and call.excinfo.errisinstance(MachineFault) and not self._recovery:
                self._halt(str(call.excinfo.value))
            attempt.observe(report, call)
            if call.when == "teardown":
                del item.stash[_ATTEMPT]
                self._finished, self._handed_over = [attempt], None
        return report
