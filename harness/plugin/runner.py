"""Sets up each process of a run, collects its cases and starts on their kernels."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from functools import partial
from itertools import takewhile

import pytest

from lanewise.build.batches import Batch
from lanewise.build.builder import Wanted
from lanewise.build.user_batches import read_ahead
from lanewise.cases import CaseTable
from lanewise.execute.discovery import Selection
from lanewise.execute.run import CaseSpec
from lanewise.execute.target import Target
from lanewise.model.errors import Unavailable
from lanewise.plugin import OUR_DEVICE, direct, is_asked_for
from lanewise.plugin.device_inventory import DeviceInventory
from lanewise.plugin.distributed.bundles import Families
from lanewise.plugin.distributed.shards import Partition, keep_shard
from lanewise.plugin.distributed.worker import Worker
from lanewise.plugin.identity import case_id, chosen_device, device_parameter, suites_root
from lanewise.plugin.kernels import Forecast, can_run_twice, parameters_of
from lanewise.plugin.marker import NEEDS, read_marker
from lanewise.plugin.opening import Opening
from lanewise.plugin.process import Sigterm, Uncollected, switch_threads_sooner
from lanewise.plugin.protocol import Protocol
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.rerun import rerun_command
from lanewise.plugin.settings import usage_errors
from lanewise.plugin.skips import DroppedModules
from lanewise.plugin.tracebacks import describe_error
from lanewise.results.waivers import shipped_waivers
from lanewise.support.suite_names import suites_folder

_PROTOCOL = "lanewise-protocol"


class Runner:
    """Registers the other parts of the plugin."""

    def __init__(self, config: pytest.Config, opening: Opening) -> None:
        self._opening = opening
        self._settings = settings = opening.settings
        self._families = Families()
        self._partition: Partition | None = None
        self._collected = self._batches_users = False
        self._dropped = DroppedModules()
        if is_asked_for(config):  # any other run writes no results, and may have come this far during collection
            config.pluginmanager.register(self._dropped)
        xdist_input = getattr(config, "workerinput", None)
        self._recorder = self._worker = worker = None
        if xdist_input and "lanewise" in xdist_input:
            self._worker = worker = Worker(config, settings, self._is_spare)
            config.pluginmanager.register(worker, "lanewise-worker")
        elif not (xdist_input or opening.lists) and (not settings.command or settings.command.recorded):
            self._recorder = Recorder(config, settings)
            config.pluginmanager.register(self._recorder, "lanewise-recorder")
        if opening.leads and self._recorder:
            from lanewise.plugin.distributed.controller import Controller  # which needs xdist

            config.pluginmanager.register(Controller(config, settings, self._recorder), "lanewise-controller")
        if is_asked_for(config) and not xdist_input:
            config.pluginmanager.register(Sigterm())
        self.protocol = Protocol(settings, self._locate, worker or self._recorder, asked=is_asked_for(config))
        config.pluginmanager.register(self.protocol, _PROTOCOL)
        if command := settings.command:
            config.pluginmanager.register(Uncollected())
            switch_threads_sooner()
            suites = [f"{suites_folder()}/{suite}" for suite in command.suites]
            config.args = [each for target in [*suites, *command.paths] for each in self._on_each_device(target)]

    @property
    def selection(self) -> Selection:
        return self._opening.selection

    @property
    def _device_names(self) -> list[str]:
        named = [] if self._settings.placement.each_device else self._settings.devices
        return named or list(self.selection.devices)

    def _inventory(self) -> DeviceInventory:
        return DeviceInventory.of(self.selection, self._partition, self._dropped.reasons)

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
                    item.stash[NEEDS] = tuple(map(read_marker, item.iter_markers("requires")))
        yield
        if shard := self._settings.shard:
            self._partition = keep_shard(config, items, shard, self._batch_of, self._dropped.reasons)
        self._collected = True

    def _batch_of(self, item: pytest.Item) -> Batch | None:
        case, device = parameters_of(item), self.selection.devices[self._name_for(item)]
        return self._families.batch_of(case.kernel, device) if case and not isinstance(device, Unavailable) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._batches_users = self._may_batch(session.config)
        self._read_while_devices_open(session.items)
        self.protocol.calls_directly = self._may_call_directly(session)
        if self._worker and self._collected:
            self._worker.send_manifest(session.items, self._inventory(), self._batch_of, self._expect)
        elif not (self._worker or session.config.option.collectonly):
            # Every xdist worker collects every test, but runs few; only a worker is told which.
            self._expect(session.items, own_too=not hasattr(session.config, "workerinput"))

    def _read_while_devices_open(self, items: Sequence[pytest.Item]) -> None:
        """Do what can be done for the first kernels with no device, in time that would be spent on waiting."""
        forecast = Forecast()
        for item in takewhile(lambda _: not self._opening.done, items):
            if case := parameters_of(item):
                case.kernel._load()
            elif NEEDS in item.stash and self._batches_users:
                read_ahead(forecast.news_of(item))

    def _may_call_directly(self, session: pytest.Session) -> bool:
        if not (self._settings.command and (self._worker or self._recorder)) or self._settings.build_for:
            return False
        if self.selection.problems or (self._worker and self._worker.controller_listens):
            return False
        return direct.nothing_listens(session.config) and direct.need_no_phases(session.items)

    def _may_batch(self, config: pytest.Config) -> bool:
        """A failure in a batch is judged again alone, which a pack, a debugger and another's protocol do not allow."""
        if self._settings.build_for or self._settings.setup.pack or config.getoption("usepdb", False):
            return False
        if self._settings.no_batch or self._settings.repeat > 1:  # repeats need every kernel alone anyway
            return False
        hooks = config.hook.pytest_runtest_protocol.get_hookimpls()
        protocols = {hook.plugin_name for hook in hooks if not (hook.wrapper or hook.hookwrapper)}
        return protocols <= {"runner", _PROTOCOL}

    def _expect(self, items: Sequence[pytest.Item], *, own_too: bool = True) -> None:
        """Start on the kernels of these tests, in their order."""
        forecast = Forecast()
        wanted: dict[tuple[Target, bool], list[Wanted]] = defaultdict(list)
        for item in items:
            if NEEDS not in item.stash:
                continue
            target, needs = self.selection.devices[self._name_for(item)], item.stash[NEEDS]
            if isinstance(target, Unavailable):
                continue
            if case := parameters_of(item):
                if self._families.plan(case.kernel, target):
                    target.builder.expect(case.kernel)
            elif own_too and not any(each.unmet_by(target.capabilities) for each in needs):
                least_archs = [each.min_arch for each in needs]
                kernels = (kernel for kernel in forecast.news_of(item) if not kernel._unmet_by(target.capabilities))
                may_batch = self._batches_users and can_run_twice(item)
                wanted[target, may_batch] += ((kernel, least_archs) for kernel in kernels)
        for (target, may_batch), listed in wanted.items():
            target.builder.expect_users(listed, may_batch=may_batch, share=len(items) / len(items[0].session.items))

    def _locate(self, item: pytest.Item, on_baseline: bool) -> tuple[CaseSpec, Target | Unavailable]:
        name, settings, built_in = self._name_for(item), self._settings, suites_root(item.path) is not None
        target = self.selection.baseline(name) if on_baseline else self.selection.devices[name]
        kernel = case.kernel if (case := parameters_of(item)) else None
        if on_baseline and kernel and isinstance(target, Target):
            self._families.plan(kernel, target)
        # The user's waivers come first, since only those accept a regression.
        waivers = () if settings.strict else (*settings.config.waivers, *(shipped_waivers() if built_in else ()))
        rerun = partial(rerun_command, item, settings, target.name if isinstance(target, Target) else name)
        describe = partial(describe_error, item.config.rootpath)
        spec = CaseSpec(
            case_id(item), name, item.stash[NEEDS], kernel, built_in, waivers, settings.seed, rerun, describe
        )
        return spec, target

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._recorder or self._opening.controls:
            return None
        if session.testsfailed and not session.config.option.continue_on_collection_errors:
            return None  # pytest stops at once
        return None if self._recorder.begin(self._inventory()) else True

    def join_late(self, reports: Sequence[pytest.TestReport]) -> None:
        """In a controller that nobody asked about Lanewise, with the reports so far."""
        if self._recorder:
            self._recorder.begin(self._inventory())
            for report in reports:
                self._recorder.pytest_runtest_logreport(report)


def _table(item: pytest.Item) -> CaseTable | None:
    return getattr(getattr(item, "function", None), "lanewise_cases", None)
