"""The controller's side of a run on xdist workers. It opens no device, and learns all from its workers."""

import json
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from threading import Lock
from typing import Any

import msgspec
import pytest

from lanewise.execute.triage import Allowance
from lanewise.plugin.device_inventory import DeviceInventory
from lanewise.plugin.direct import log_uneventful, nothing_listens
from lanewise.plugin.distributed.machines import UNREACHABLE, Machines
from lanewise.plugin.distributed.scheduler import STRIKES, Node, Scheduler
from lanewise.plugin.distributed.worker import Manifest
from lanewise.plugin.recorder import Recorder
from lanewise.plugin.settings import RunOptions
from lanewise.results.devices import unlike, variations
from lanewise.results.records import Case

_FALSE_STARTS = 3  # of one worker and its replacements, before the run gives up


class Controller:
    """Admits workers that are alike, and replaces those that die."""

    def __init__(self, config: pytest.Config, settings: RunOptions, recorder: Recorder) -> None:
        if config.option.dist == "each":
            raise pytest.UsageError("--dist each would give a case several results; use --each-device")
        self._config = config
        self._recorder = recorder
        self._machines = Machines(config, settings)
        self._scheduler = Scheduler(lambda node, *tests: self._channels[node].send(("expect", *tests)), self._ended)
        self._uneventful: dict[int, str] = {}  # by test, results that came in place of xdist's five dear messages
        self._allowance, self._allowing = Allowance(settings.triage), Lock()
        self._channels: dict[Node, Any] = {}
        self._manifests: dict[Node, Manifest] = {}
        self._arrived: dict[Node, Sequence[str]] = {}  # with the ids that each collected
        self._false_starts: Counter[object] = Counter()
        self._ids: Sequence[str] = ()
        self._inventory: DeviceInventory | None = None  # once the run has begun
        self._halted: str | None = None
        config.pluginmanager.register(self._machines)

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self, session: pytest.Session) -> Generator[None]:
        self._session = session
        # xdist has no public way to go on once a machine is lost, nor to leave the counting of deaths to us.
        xdist: Any = self._config.pluginmanager.get_plugin("dsession")
        xdist._clone_node = partial(self._replace, xdist._clone_node)
        if self._config.option.maxworkerrestart is None:
            xdist._max_worker_restart = None
        yield

    def pytest_configure_node(self, node: Node) -> None:
        self._scheduler.awaited.add(node)
        self._channels[node] = channel = node.gateway.newchannel()
        channel.setcallback(partial(self._hear, node))
        worker_input = {
            "channel": channel,
            "dist": self._config.option.dist,
            "listens": not nothing_listens(self._config),
        }
        node.workerinput["lanewise"] = worker_input | self._machines.worker_input(node)

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> Scheduler:
        return self._scheduler

    def _hear(self, node: Node, message: tuple[str | int, str]) -> None:
        """In the thread that listens to `node`, so before any of its later reports."""
        subject, text = message
        if isinstance(subject, int):
            self._uneventful[subject] = text
        elif subject == "manifest":
            self._manifests[node] = msgspec.convert(json.loads(text), Manifest)
        elif subject == "halt":
            self._halted = f"{self._machines.name(node)}: {text}"
        elif subject == "triage":
            with self._allowing:
                refusal = self._allowance.refusal(Case.from_json(json.loads(text)))
            self._channels[node].send(("refusal", refusal))

    def pytest_xdist_node_collection_finished(self, node: Node, ids: Sequence[str]) -> None:
        if node in self._manifests:  # or else its collection was cut short, and it will say why
            self._arrived[node] = ids
            self._scheduler.awaited.discard(node)
            self._admit_arrivals()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._scheduler.note_result(report.node)
            self._uneventful.pop(report.item_index, None)  # from a worker that died just after sending it

    def _ended(self, test: int) -> None:
        if text := self._uneventful.pop(test, None):
            log_uneventful(self._config, self._ids[test], json.loads(text))

    def pytest_testnodedown(self, node: Node, error: object) -> None:
        if self._halted:
            self._recorder.halt(self._halted)
        starting = node in self._scheduler.awaited
        self._scheduler.awaited.discard(node)
        self._arrived.pop(node, None)
        if error and starting:
            self._false_starts[slot := self._machines.slot(node)] += 1
            if self._false_starts[slot] >= _FALSE_STARTS:
                self._recorder.halt(
                    f"{self._machines.name(node)} does not start: {str(error).strip().splitlines()[-1]}"
                )
        if not error:  # or else its replacement is about to start
            self._admit_arrivals()

    def _replace(self, start_like: Any, dead: Node) -> None:
        """Where its machine is lost the others go on, and one that has been sent home starts anew if it must."""
        if any(strikes > STRIKES for strikes in self._scheduler.strikes.values()):
            ((test, _),) = self._scheduler.strikes.most_common(1)
            self._recorder.halt(f"workers die at {self._ids[test]} even when it is not run")
        for node in (dead, *self._channels):
            if node is dead or self._scheduler.stranded:
                with suppress(*UNREACHABLE):
                    start_like(self._machines.reopened(node))
                    return
        self._recorder.warn(f"{self._machines.name(dead)} was lost, and could not be started again")
        self._admit_arrivals()
        if self._scheduler.stranded or not (self._inventory or self._scheduler.awaited):
            self._recorder.halt("no worker is left")

    def _admit_arrivals(self) -> None:
        if not self._arrived or (self._scheduler.awaited and not self._inventory):
            return
        arrived = {node: self._arrived.pop(node) for node in sorted(self._arrived, key=self._machines.slot)}
        late, first = self._inventory is not None, next(iter(arrived))
        if not self._inventory:
            self._inventory, self._ids = self._manifests[first].inventory, arrived[first]
        bundles = self._manifests[first].bundles
        known = len(self._inventory.problems)
        opened = {not self._manifests[node].inventory.problems for node in arrived}
        for node, ids in arrived.items():
            self._admit(node, ids, self._inventory)
        if opened == {True, False} and not self._inventory.machine_fault:
            self._inventory.problems.append(
                "other workers opened theirs; if the GPU allows only one process at a time, pass -n 0"
            )
        if late and (problems := self._inventory.problems[known:]):
            self._recorder.halt(problems[0])
        if not late and self._begins(self._inventory):
            self._scheduler.offer(self._ids, bundles)
        self._scheduler.schedule()

    def _admit(self, node: Node, ids: Sequence[str], run: DeviceInventory) -> None:
        manifest, name = self._manifests.pop(node), self._machines.name(node)
        own = manifest.inventory
        if manifest.lanewise != version("lanewise"):
            raise pytest.UsageError(f"{name} has Lanewise {manifest.lanewise}, not {version('lanewise')}")
        run.machine_fault |= own.machine_fault
        if problems := [problem for problem in own.problems if not any(problem in each for each in run.problems)]:
            run.problems += [f"{name}: {problem}" for problem in problems]
        elif difference := next(unlike(run.devices, own.devices), None):
            # A machine may well have a second GPU of another kind, but its first must be like the others'.
            if self._machines.slot(node).slot.number:
                run.warnings.append(f"{name} is left idle: {difference}")
            elif not run.problems:
                run.problems.append(f"{name} differs from the first: {difference}")
        elif ids != self._ids:
            odd = min(set(ids) ^ set(self._ids), default="their order")
            raise pytest.UsageError(f"{name} collected different tests from the first: they differ in {odd}")
        else:
            run.warnings += variations(run.devices, own.devices)
            self._scheduler.admit(node, manifest.depth)
            return
        node.shutdown()

    def _begins(self, inventory: DeviceInventory) -> bool:
        session = self._session
        session.testscollected = len(self._ids)
        if session.testsfailed and not self._config.option.continue_on_collection_errors:
            raise session.Interrupted(f"{session.testsfailed} errors during collection")  # as with no workers
        return self._recorder.begin(inventory)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for channel in self._channels.values():
            with suppress(OSError):
                channel.close()  # which stops any worker that is still busy
