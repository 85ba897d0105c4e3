"""Takes over a pytest session's loop, to run each chosen case first as it is and then with each of its faults."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import NoReturn

import pytest

from lanewise.build.batches import Batchable
from lanewise.cases import Parameters
from lanewise.commands.planting.report import Report, Trial
from lanewise.execute.run import CaseSpec, run_case
from lanewise.execute.session import DeviceSession
from lanewise.kernels.faults.fault import Fault, NotPlanted
from lanewise.model import plain
from lanewise.model.errors import ExitCode, Kind
from lanewise.plugin import runner_of
from lanewise.plugin.direct import body_of
from lanewise.plugin.identity import case_id, chosen_device
from lanewise.plugin.marker import NEEDS
from lanewise.results.records import Case, Status

_HANG_DEADLINE = 1.0  # in seconds; a planted hang ends by itself a few seconds later


@dataclass(frozen=True)
class _Plot:
    fault: Fault
    connection: DeviceSession
    item: pytest.Function
    planted: Batchable

    @property
    def deadline(self) -> float:
        return _HANG_DEADLINE if Kind.TIMEOUT in self.fault.caught_as else self.connection.launch_seconds


class Planter:
    """The pytest plugin of `lanewise selftest`."""

    def __init__(self, faults: list[Fault], report: Report) -> None:
        self._faults = faults
        self._report = report
        self._unplanted: dict[tuple[pytest.Item, float], Case] = {}
        self._plots: list[_Plot] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            _stop(f"cannot collect {report.nodeid}:\n{report.longreprtext}", ExitCode.INCOMPLETE)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Function]) -> None:
        selection = runner_of(config).selection
        if selection.problems:
            code = ExitCode.INCOMPLETE if selection.machine_failed else ExitCode.MISSING
            _stop("\n".join(selection.problems), code)
        connections = [each for each in selection.connected if isinstance(each, DeviceSession)]
        if dry := [each.name for each in connections if each.capabilities.dry_run]:
            _stop(
                f"{dry[0]} is a dry run, which executes nothing and cannot catch a fault; choose another device",
                ExitCode.MISSING,
            )
        self._report.begin({each.name: each.capabilities for each in connections}, selection.warnings)
        for connection in connections:
            self._plan(
                connection, {case_id(each): each for each in items if chosen_device(each) in (None, connection.name)}
            )
        items[:] = dict.fromkeys(plot.item for plot in self._plots)

    def _plan(self, connection: DeviceSession, items: dict[str, pytest.Function]) -> None:
        kernels = {case: _parameters(item).kernel for case, item in items.items()}
        sound: dict[str, Batchable] = {}
        faulty: dict[str, list[Batchable]] = defaultdict(list)
        for fault in self._faults:
            try:
                case, planted = fault.plant(kernels, connection.capabilities)
            except NotPlanted as why:
                self._report.add(Trial(fault.name, connection.name, why.outcome, why.reason))
                continue
            self._plots.append(_Plot(fault, connection, items[case], planted))
            sound[kernels[case].name] = kernels[case]
            # A driver that compiles for itself builds a module anew after each restart, so those stay small.
            alone = fault.restarts_driver and not connection.backend.loads
            faulty[fault.name if alone else ""].append(planted)
        # Planned before the suites' own batches, which would build hundreds of kernels that are not needed.
        for family in (list(sound.values()), *faulty.values()):
            connection.builder.prepare(family)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        for plot in self._plots:
            if (key := (plot.item, plot.deadline)) not in self._unplanted:
                self._unplanted[key] = _run(plot, _parameters(plot.item).kernel)
        for plot in sorted(self._plots, key=lambda plot: plot.fault.restarts_driver):
            unplanted = self._unplanted[plot.item, plot.deadline]
            planted = _run(plot, plot.planted) if unplanted.status is Status.PASS else None
            outcome, detail = plot.fault.judge(unplanted, planted)
            kind = planted.kind if planted else None
            self._report.add(
                Trial(plot.fault.name, plot.connection.name, outcome, detail, unplanted.id, unplanted.execution, kind)
            )
        self._report.end()
        return True


def _stop(why: str, code: ExitCode) -> NoReturn:
    """pytest's own reporter is off, and would not say why."""
    print(plain.block(why), flush=True)
    pytest.exit(why, code)


def _run(plot: _Plot, kernel: Batchable) -> Case:
    """The test's own body, on its own inputs, with `kernel` in place of its own."""
    connection, parameters = plot.connection, Parameters(**vars(_parameters(plot.item)) | {"kernel": kernel})
    case = CaseSpec(case_id(plot.item), connection.name, plot.item.stash[NEEDS], kernel, built_in=True)
    before, connection.launch_seconds = connection.launch_seconds, plot.deadline
    try:
        with redirect_stdout(io.StringIO()):  # what a faulty kernel's runtime says
            return run_case(
                case, connection, body_of(plot.item, parameters, plot.item.config.option.lw_seed or 0)
            ).result
    finally:
        connection.launch_seconds = before


def _parameters(item: pytest.Function) -> Parameters:
    case = item.callspec.params["case"]
    assert isinstance(case, Parameters)
    return case
