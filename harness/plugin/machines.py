"""Where a run's workers are. One on another machine is sent all that it would have read from this one's disk."""

import copy
import os
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import execnet
import pytest

from lanewise.errors import ExitCode
from lanewise.plugin import arrival, lifeline
from lanewise.plugin.luggage import Luggage, pack_for
from lanewise.plugin.scheduler import Node
from lanewise.plugin.seats import Seat
from lanewise.plugin.settings import Settings, usage_errors

UNREACHABLE = (OSError, EOFError, execnet.HostNotFound, execnet.RemoteError)
_ADDRESSES = ("socket", "ssh", "vagrant_ssh")


class Place(NamedTuple):
    machine: int  # in the order of --tx
    seat: Seat
    address: str  # empty for this machine


class Machines:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        self._invocation = config.invocation_params
        self._group: Any = ()  # execnet's, once there is one
        self._outboxes: dict[str, str] = {}  # by worker
        self._lifelines: dict[str, str] = {}  # by door
        self._held: list[object] = []  # their channels, which would close if they were dropped

    def seat(self, node: Node) -> Place:
        machine, number, of, address = node.gateway.spec.lanewise_place
        return Place(machine, Seat(number, of), address)

    def name(self, node: Node) -> str:
        place = self.seat(node)
        return f"worker {place.seat.number}" + f" of {place.address}" * bool(place.address)

    def briefing(self, node: Node) -> dict[str, object]:
        self._config.invocation_params = self._invocation
        return {
            "seat": tuple(self.seat(node).seat),
            "outbox": self._outboxes.get(node.gateway.id),
            "lifeline": self._lifelines.get(node.gateway.spec.via),
        }

    def reopened(self, node: Node) -> Node:
        """Ready for xdist to start another like it."""
        node.gateway.spec.popen = True
        return node

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        try:
            yield
        except UNREACHABLE as error:
            pytest.exit(f"cannot start the workers: {str(error).strip().rpartition(os.linesep)[2]}", ExitCode.MISSING)

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        addresses = [
            next((getattr(spec, key) for key in (*_ADDRESSES, "via") if getattr(spec, key)), "") for spec in specs
        ]
        workers, seated = Counter(addresses), Counter[str]()
        if self._settings.placement.each_device and len(workers) > 1:
            raise pytest.UsageError("--each-device tests the GPUs of one machine; give each machine a run of its own")
        xdist: Any = self._config.pluginmanager.get_plugin("dsession")
        xdist.nodemanager.roots = []  # or else xdist would copy pytest over, and the luggage has the rest
        self._group = xdist.nodemanager.group
        doors: dict[str, str] = {}
        for spec, address in zip(specs, addresses, strict=True):
            spec.lanewise_place = list(workers).index(address), seated[address], workers[address], address
            seated[address] += 1
            if not spec.popen:
                doors[address] = doors.get(address) or self._open_door(spec, address)
                vars(spec).update(dict.fromkeys((*_ADDRESSES, "installvia", "chdir")), popen=True, via=doors[address])

    def _open_door(self, spec: Any, address: str) -> str:
        """One connection to a machine, through which each worker gets a process of its own that can be replaced."""
        door = copy.copy(spec)
        door.id, door.execmodel, door.chdir, door.nice = f"{spec.id}-door", "thread", None, None
        try:
            self._held.append(channel := self._group.makegateway(door).remote_exec(lifeline))
            self._lifelines[door.id] = channel.receive()
        except UNREACHABLE as error:
            raise OSError(f"{address} does not answer: {error}") from None
        return str(door.id)

    @pytest.hookimpl(trylast=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if not (gateway.spec.via or gateway.spec.chdir):
            return
        channel = gateway.remote_exec(arrival)
        channel.send(self._luggage._asdict())
        self._outboxes[gateway.id] = channel.receive()
        channel.waitclose()
        # xdist would hand a "popen" this machine's sys.path and temporary folder, and refuse arguments that are paths.
        gateway.spec.popen = None
        self._config.invocation_params = replace(self._invocation, args=())

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """execnet would raise on trying to end the workers of a machine that is lost."""
        for gateway in list(self._group):
            if gateway.spec.via and not self._group[gateway.spec.via].hasreceiver():
                self._group._gateways.remove(gateway)

    @cached_property
    def _luggage(self) -> Luggage:
        with usage_errors():
            return pack_for(self._config, self._settings)
