"""Collects cases, gates them and gives them their devices, in each process that runs tests."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import NoReturn

import pytest
from _pytest.runner import runtestprotocol  # what every plugin that reruns tests relies on

from lanewise.capabilities import Needs
from lanewise.cases import CaseTable
from lanewise.errors import ExitCode, Failure, Kind, Unavailable
from lanewise.kernel import Kernel
from lanewise.plugin import OUR_DEVICE, is_asked_for
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.bundles import Batch, Families
from lanewise.plugin.identity import chosen_device, device_parameter
from lanewise.plugin.kernels import kernels_of, parameters_of
from lanewise.plugin.marker import read_marker
from lanewise.plugin.member import Member
from lanewise.plugin.process import Sigterm, Uncollected
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.recovery import DeviceLost, Recovery
from lanewise.plugin.roster import Roster
from lanewise.plugin.settings import Settings, usage_errors
from lanewise.plugin.shards import Partition, keep_shard
from lanewise.plugin.triage import Allowance, Triage
from lanewise.runtime.device import Device
from lanewise.runtime.discovery import Selection, select, select_target

_NEEDS = pytest.StashKey[list[Needs]]()
_KERNELS = pytest.StashKey[list[Kernel]]()
_ATTEMPT = pytest.StashKey[Attempt]()


class Runner:
    def __init__(self, config: pytest.Config) -> None:
        with usage_errors():
            self._settings = settings = Settings.read(config)
        self._families = Families()
        self._alone_with: tuple[str, ...] | None = None
        self._finished: list[Attempt] = []
        self._partition: Partition | None = None
        self._collected = False
        listing, worker = config.option.collectonly or config.option.help, getattr(config, "workerinput", None)
        self._controls = not listing and config.getoption("dist", "no") != "no" and bool(config.getoption("tx"))
        leads = self._controls and is_asked_for(config)
        # Devices start while pytest collects. A listing needs none, unless they decide what is listed.
        idle = listing and not (settings.shard or settings.placement.each_device)
        idle |= leads or (self._controls and not settings.own_exit_codes)
        starter = ThreadPoolExecutor(1)
        self._selection = starter.submit(lambda: Selection({}) if idle else self._select())
        starter.shutdown(wait=False)
        config.add_cleanup(lambda: self._selection.result().close())

        self._recorder = self._member = member = None
        if worker and "lanewise" in worker:
            self._member = member = Member(config, settings, self._is_spare)
            config.pluginmanager.register(member, "lanewise-member")
        elif not (worker or listing) and (not settings.command or settings.command.recorded):
            self._recorder = Recorder(config, settings)
            config.pluginmanager.register(self._recorder, "lanewise-recorder")
        if leads and self._recorder:
            from lanewise.plugin.fleet import Fleet  # which needs xdist

            config.pluginmanager.register(Fleet(config, settings, self._recorder), "lanewise-fleet")
        if is_asked_for(config) and not worker:
            config.pluginmanager.register(Sigterm())
        triage = Triage(settings, (member or Allowance(settings.triage)).refusal, member.outbox if member else None)
        self._triage = triage if settings.triage or settings.repeat > 1 else None
        self._recovery = Recovery() if self._triage or is_asked_for(config) else None
        if command := settings.command:
            config.pluginmanager.register(Uncollected())
            suites = [f"{files('lanewise.suites')}/{suite}" for suite in command.suites]
            config.args = [each for target in [*suites, *command.paths] for each in self._on_each_device(target)]

    def _select(self) -> Selection:
        settings = self._settings
        if settings.build_for:
            return select_target(settings.build_for, settings.setup)
        return select(settings.devices, settings.setup, settings.placement)

    @property
    def selection(self) -> Selection:
        """Waits until the devices have started."""
        return self._selection.result()

    @property
    def _device_names(self) -> list[str]:
        named = [] if self._settings.placement.each_device else self._settings.devices
        return named or list(self.selection.devices)

    def _is_spare(self) -> bool:
        return self._settings.placement.may_be_spare and not self.selection.devices

    def _name_for(self, item: pytest.Item) -> str:
        return chosen_device(item) or self._device_names[0]

    def _on_each_device(self, target: str) -> list[str]:
        if target.endswith("]") and len(self._device_names) > 1:
            return [f"{target[:-1]}-{device_parameter(name)}]" for name in self._device_names]
        return [target]

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        table: CaseTable | None = getattr(metafunc.function, "lanewise_cases", None)
        if table:
            rows = list(table.rows(self._settings.tier))
            # With nothing in this tier pytest would report a skip; None is dropped after collection.
            metafunc.parametrize(
                "case", [row.parameters for row in rows] or [None], ids=[row.id for row in rows] or None
            )
            for row in rows:
                self._families.add(row.tier, metafunc.definition.path, row.parameters.kernel)
        if len(self._device_names) > 1:
            metafunc.parametrize(OUR_DEVICE, self._device_names, indirect=True, ids=device_parameter)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
        items[:] = [item for item in items if _table(item) is None or parameters_of(item)]
        if self._settings.build_for:
            items[:] = [item for item in items if OUR_DEVICE in getattr(item, "fixturenames", ())]
        for item in items:
            if OUR_DEVICE in getattr(item, "fixturenames", ()):
                with usage_errors(f"{item.nodeid}: "):
                    item.stash[_NEEDS] = [read_marker(mark) for mark in item.iter_markers("requires")]
        yield
        if shard := self._settings.shard:
            self._partition = keep_shard(config, items, shard, self._batch_of)
        self._collected = True

    def _batch_of(self, item: pytest.Item) -> Batch | None:
        case, device = parameters_of(item), self.selection.devices[self._name_for(item)]
        return self._families.batch_of(case.kernel, device) if case and not isinstance(device, Unavailable) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._member and self._collected:
            self._member.report_for_duty(session.items, Roster.of(self.selection, self._partition), self._batch_of)
        elif not (self._member or session.config.option.collectonly):
            wanted = {case.kernel.name for item in session.items if (case := parameters_of(item))}
            for connection in self.selection.connected:
                connection.builder.plan(list(self._families), wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._recorder or self._controls:
            return None
        if session.testsfailed and not session.config.option.continue_on_collection_errors:
            return None  # pytest stops at once
        return None if self._recorder.begin(Roster.of(self.selection, self._partition)) else True

    def join_late(self, first: pytest.TestReport) -> None:
        """In a controller that nobody asked about Lanewise."""
        if self._recorder:
            self._recorder.begin(Roster.of(self.selection, None))
            self._recorder.pytest_runtest_logreport(first)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """As pytest's own, but the reports are held back until any reruns have settled the result."""
        if not self._recovery or _NEEDS not in item.stash:
            return None

        def run(alone_with: tuple[str, ...] | None = None) -> list[pytest.TestReport]:
            self._alone_with = alone_with
            return runtestprotocol(item, log=False, nextitem=nextitem)

        def rerun(alone_with: tuple[str, ...] | None = None) -> Attempt:
            run(alone_with)
            return self._finished.pop()

        if not (self._member and self._member.terse):
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = run()
        try:
            if self._finished:
                attempt = self._recovery.settle(self._finished.pop(), rerun)
                reports = attempt.reports
                if self._triage:
                    reports = self._triage.settle(attempt, rerun).reports
        except DeviceLost as lost:
            reports = []  # they say nothing about the case
            self._halt(str(lost))
        finally:  # an interruption must not lose the first result
            self._log(item, reports)
        return True

    def _log(self, item: pytest.Item, reports: list[pytest.TestReport]) -> None:
        if reports and not (self._member and self._member.takes(item, reports)):
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)

    def _halt(self, why: str) -> NoReturn:
        if overseer := self._member or self._recorder:
            overseer.halt(why)
        pytest.exit(why, ExitCode.INCOMPLETE)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if _NEEDS in item.stash:
            name = self._name_for(item)
            connection = self.selection.devices[name]
            item.stash[_ATTEMPT] = Attempt(item, self._settings, name, connection, self._alone_with)
            if not isinstance(connection, Unavailable):
                device, case = connection.capabilities, parameters_of(item)
                reasons = [needs.unmet_by(device) for needs in item.stash[_NEEDS]]
                reason = next(filter(None, [*reasons, case and case.kernel._unmet_by(device)]), None)
                if reason:
                    item.add_marker(pytest.mark.skip(reason=reason))
            if self._settings.build_for and isinstance(item, pytest.Function):
                item.stash[_KERNELS] = kernels_of(item)
                item.fixturenames = []  # a build runs none of a test's code
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if _KERNELS not in pyfuncitem.stash:
            return None
        pyfuncitem.stash[_ATTEMPT].build(pyfuncitem.stash[_KERNELS], pyfuncitem.stash[_NEEDS])
        return True

    def device_for(self, item: pytest.Item) -> Device:
        if _ATTEMPT not in item.stash:
            raise Failure(Kind.ERROR, "Lanewise's device fixture must be an argument of the test or of its fixtures")
        return item.stash[_ATTEMPT].open_device(item.stash[_NEEDS])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if attempt := item.stash.get(_ATTEMPT, None):
            attempt.observe(report, call)
            if call.when == "teardown":
                del item.stash[_ATTEMPT]
                self._finished = [attempt]
        return report


def _table(item: pytest.Item) -> CaseTable | None:
    return getattr(getattr(item, "function", None), "lanewise_cases", None)
