"""Collects cases, gates them and gives them their devices, in each process that runs tests."""

from collections import defaultdict
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

import pytest
from _pytest.runner import runtestprotocol  # what every plugin that reruns tests relies on

from lanewise.build.batches import Batchable
from lanewise.capabilities import Needs
from lanewise.cases import CaseTable, Parameters
from lanewise.errors import Failure, Kind, Unavailable
from lanewise.kernel import Kernel
from lanewise.options import TIERS
from lanewise.plugin import OUR_DEVICE
from lanewise.plugin.attempt import Attempt
from lanewise.plugin.identity import chosen_device, device_parameter
from lanewise.plugin.kernels import kernels_of
from lanewise.plugin.marker import read_marker
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.settings import Settings, usage_errors
from lanewise.plugin.triage import Triage
from lanewise.runtime.device import Device
from lanewise.runtime.discovery import Selection, select, select_target

_NEEDS = pytest.StashKey[list[Needs]]()
_KERNELS = pytest.StashKey[list[Kernel]]()
_ATTEMPT = pytest.StashKey[Attempt]()


class Runner:
    def __init__(self, config: pytest.Config) -> None:
        with usage_errors():
            self._settings = settings = Settings.read(config)
        # By tier and file, so that a batch is the same whichever tier, tests or cases a run selects.
        self._families: dict[str, dict[Path, dict[str, Batchable]]] = {tier: defaultdict(dict) for tier in TIERS}
        self._triage = Triage(settings) if settings.triage or settings.repeat > 1 else None
        self._alone_with: tuple[str, ...] | None = None
        self._finished: list[Attempt] = []
        self._listing = config.option.collectonly or config.option.help
        # Devices start while pytest collects. A controller that nobody asked about devices needs none.
        idle = config.getoption("dist", "no") != "no" and not (settings.own_exit_codes or settings.out)
        starter = ThreadPoolExecutor(1)
        self._selection = starter.submit(lambda: Selection({}) if self._listing or idle else self._select())
        starter.shutdown(wait=False)
        config.add_cleanup(lambda: self._selection.result().close())
        self.recorder = None
        recorded = not settings.command or settings.command.recorded
        if recorded and not self._listing and not hasattr(config, "workerinput"):
            self.recorder = Recorder(config, settings, self._selection.result)
            config.pluginmanager.register(self.recorder, "lanewise-recorder")
        if command := settings.command:
            suites = [f"{files('lanewise.suites')}/{suite}" for suite in command.suites]
            config.args = [each for target in [*suites, *command.paths] for each in self._on_each_device(target)]

    def _select(self) -> Selection:
        settings = self._settings
        if settings.build_for:
            return select_target(settings.build_for, settings.setup)
        return select(settings.devices, settings.setup)

    @property
    def selection(self) -> Selection:
        """Waits until the devices have started."""
        return self._selection.result()

    @property
    def _device_names(self) -> list[str]:
        return self._settings.devices or list(self.selection.devices)

    def _on_each_device(self, target: str) -> list[str]:
        if target.endswith("]") and len(self._device_names) > 1:
            return [f"{target[:-1]}-{device_parameter(name)}]" for name in self._device_names]
        return [target]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["lanewise_devices"] = self._device_names

    def parametrize(self, metafunc: pytest.Metafunc) -> None:
        table: CaseTable | None = getattr(metafunc.function, "lanewise_cases", None)
        if table:
            rows = list(table.rows(self._settings.tier))
            # With nothing in this tier pytest would report a skip; None is dropped after collection.
            metafunc.parametrize(
                "case", [row.parameters for row in rows] or [None], ids=[row.id for row in rows] or None
            )
            for row in rows:
                self._families[row.tier][metafunc.definition.path][row.parameters.kernel.name] = row.parameters.kernel
        if len(self._device_names) > 1:
            metafunc.parametrize(OUR_DEVICE, self._device_names, indirect=True, ids=device_parameter)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        items[:] = [item for item in items if _table(item) is None or _parameters(item)]
        if self._settings.build_for:
            items[:] = [item for item in items if OUR_DEVICE in getattr(item, "fixturenames", ())]
        for item in items:
            if OUR_DEVICE in getattr(item, "fixturenames", ()):
                with usage_errors(f"{item.nodeid}: "):
                    item.stash[_NEEDS] = [read_marker(mark) for mark in item.iter_markers("requires")]
        yield

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        wanted = {case.kernel.name for item in session.items if (case := _parameters(item))}
        families = [family.values() for by_file in self._families.values() for family in by_file.values()]
        for connection in self.selection.connected:
            connection.builder.plan(families, wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """As pytest's own, but the reports are held back until any reruns have settled the result."""
        if not self._triage or _NEEDS not in item.stash:
            return None

        def run(alone_with: tuple[str, ...] | None = None) -> list[pytest.TestReport]:
            self._alone_with = alone_with
            return runtestprotocol(item, log=False, nextitem=nextitem)

        def rerun(alone_with: tuple[str, ...] | None = None) -> Attempt:
            run(alone_with)
            return self._finished.pop()

        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = run()
        try:
            if self._finished:
                reports = self._triage.settle(self._finished.pop(), rerun).reports
        finally:  # an interruption must not lose the first result
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None]:
        if _NEEDS in item.stash:
            name = chosen_device(item) or self._device_names[0]
            connection = self.selection.devices[name]
            item.stash[_ATTEMPT] = Attempt(item, self._settings, name, connection, self._alone_with)
            if not isinstance(connection, Unavailable):
                device, case = connection.capabilities, _parameters(item)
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


def _parameters(item: pytest.Item) -> Parameters | None:
    case = item.callspec.params.get("case") if hasattr(item, "callspec") else None
    return case if isinstance(case, Parameters) else None
