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

from lanewise.model.errors import ExitCode
from lanewise.plugin.distributed import connection_lock, remote_bootstrap
from lanewise.plugin.distributed.gpu_assignment import Slot
from lanewise.plugin.distributed.payload import Payload, pack_for
from lanewise.plugin.distributed.scheduler import Node
from lanewise.plugin.settings import RunOptions, usage_errors

UNREACHABLE = (OSError, EOFError, execnet.HostNotFound, execnet.RemoteError)
_ADDRESSES = ("socket", "ssh", "vagrant_ssh")


class Place(NamedTuple):
    """Where one worker runs."""

    machine: int  # in the order of --tx
    slot: Slot
    address: str  # empty for this machine


class Machines:
    """Connects to each machine once, and starts its workers."""

    def __init__(self, config: pytest.Config, settings: RunOptions) -> None:
        self._config = config
        self._settings = settings
        self._invocation = config.invocation_params
        self._group: Any = ()  # execnet's, once there is one
        self._outboxes: dict[str, str] = {}  # by worker
        self._connection_locks: dict[str, str] = {}  # by shared_gateway
        self._held: list[object] = []  # their channels, which would close if they were dropped

    def slot(self, node: Node) -> Place:
        machine, number, of, address = node.gateway.spec.lanewise_place
        return Place(machine, Slot(number, of), address)

    def name(self, node: Node) -> str:
        place = self.slot(node)
        return f"worker {place.slot.number}" + f" of {place.address}" * bool(place.address)

    def worker_input(self, node: Node) -> dict[str, object]:
        self._config.invocation_params = self._invocation
        return {
            "slot": tuple(self.slot(node).slot),
            "outbox": self._outboxes.get(node.gateway.id),
            "connection_lock": self._connection_locks.get(node.gateway.spec.via),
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
        workers, placed = Counter(addresses), Counter[str]()
        if self._settings.placement.each_device and len(workers) > 1:
            raise pytest.UsageError("--each-device tests the GPUs of one machine; give each machine a run of its own")
        xdist: Any = self._config.pluginmanager.get_plugin("dsession")
        xdist.nodemanager.roots = []  # or else xdist would copy pytest over, and the payload has the rest
        self._group = xdist.nodemanager.group
        gateways: dict[str, str] = {}
        for spec, address in zip(specs, addresses, strict=True):
            spec.lanewise_place = list(workers).index(address), placed[address], workers[address], address
            placed[address] += 1
            if not spec.popen:
                gateways[address] = gateways.get(address) or self._connect(spec, address)
                vars(spec).update(
                    dict.fromkeys((*_ADDRESSES, "installvia", "chdir")), popen=True, via=gateways[address]
                )

    def _connect(self, spec: Any, address: str) -> str:
        """One connection to a machine, through which each worker gets a process of its own that can be replaced."""
        shared = copy.copy(spec)
        shared.id, shared.execmodel, shared.chdir, shared.nice = f"{spec.id}-shared", "thread", None, None
        try:
            self._held.append(channel := self._group.makegateway(shared).remote_exec(connection_lock))
            self._connection_locks[shared.id] = channel.receive()
        except UNREACHABLE as error:
            raise OSError(f"{address} does not answer: {error}") from None
        return str(shared.id)

    @pytest.hookimpl(trylast=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        if not (gateway.spec.via or gateway.spec.chdir):
            return
        channel = gateway.remote_exec(remote_bootstrap)
        channel.send(self._payload._asdict())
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
    def _payload(self) -> Payload:
        with usage_errors():
            return pack_for(self._config, self._settings)
