"""A worker's side of a run on xdist workers."""

import fcntl
import json
import os
import queue
import shutil
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import pytest

from lanewise.model.errors import ExitCode, Failure, Kind
from lanewise.plugin.device_inventory import DeviceInventory
from lanewise.plugin.distributed.bundles import BatchOf, Bundle, bundle, row_length
from lanewise.plugin.distributed.scheduler import STRIKES
from lanewise.plugin.settings import RunOptions
from lanewise.results.records import Case
from lanewise.results.replay_transfer import read_folder

_GRACE_SECONDS = 3  # for tearing fixtures down, once the controller has gone

Expect = Callable[[Sequence[pytest.Item]], None]  # starts on the kernels of tests that are about to run


@dataclass
class Manifest:
    """What a worker tells the controller once it has collected."""

    lanewise: str  # its version
    inventory: DeviceInventory
    bundles: list[Bundle]
    depth: int  # how many of those it takes at a time


class Worker:
    """Speaks to the controller."""

    def __init__(self, config: pytest.Config, settings: RunOptions, is_spare: Callable[[], bool]) -> None:
        worker: dict[str, Any] = vars(config)["workerinput"]
        worker_input = worker["lanewise"]
        # Where replay folders wait for their report, if the results are on another machine.
        self.outbox = Path(worker_input["outbox"]) if worker_input["outbox"] else None
        if self.outbox:
            del os.environ["PYTEST_ADDOPTS"]  # which brought the arguments here, and must not reach a test's children
        self._settings = settings
        self._is_spare = is_spare
        self._dist, self._workers = worker_input["dist"], worker["workercount"]
        self.controller_listens: bool = worker_input["listens"]
        self._places: dict[pytest.Item, int] = {}
        self._items: Sequence[pytest.Item] = ()
        self._expect: Expect = lambda items: None
        self._condemned: set[pytest.Item] = set()
        self._refusals: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._ending = False
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        self._channel = worker_input["channel"]
        self._channel.setcallback(self._hear, endmarker=("gone",))
        if connection_lock := worker_input["connection_lock"]:
            threading.Thread(target=self._leave_with, args=[Path(connection_lock)], daemon=True).start()

    def send_manifest(
        self, items: Sequence[pytest.Item], inventory: DeviceInventory, batch_of: BatchOf, expect: Expect
    ) -> None:
        self._items, self._expect = items, expect
        self._places = {item: index for index, item in enumerate(items)}
        bundles = bundle(items, batch_of, row=row_length(len(items), self._workers), dist=self._dist)
        manifest = Manifest(version("lanewise"), inventory, bundles, 2 * self._settings.setup.build_threads + 2)
        self._channel.send(("manifest", json.dumps(msgspec.to_builtins(manifest))))

    def refusal(self, case: Case) -> str | None:
        """As `Allowance.refusal`, but the controller counts, so that the limits are the whole run's."""
        self._channel.send(("triage", json.dumps(replace(case, detail=None).to_json())))
        return self._refusals.get()

    def send_result(self, item: pytest.Item, result: Case) -> None:
        """In place of the reports of a case that was called directly."""
        self._channel.send((self._places[item], json.dumps(result.to_json())))

    def is_condemned(self, item: pytest.Item) -> bool:
        return item in self._condemned

    def halt(self, why: str) -> None:
        self._channel.send(("halt", why))

    def _hear(self, message: tuple[Any, ...]) -> None:
        """In the thread that listens to the controller, so before the tests that the message is about."""
        match message:
            case "expect", tests, condemned:
                self._condemned.update(self._items[test] for test in condemned)
                # Only its own: rendering the text of every batch in every worker would cost more than workers gain.
                self._expect([self._items[test] for test in tests])
            case "refusal", why:
                self._refusals.put(why)
            case ("gone",) if not self._ending:
                threading.Thread(target=self._leave, daemon=True).start()

    def _leave_with(self, connection_lock: Path) -> None:
        with suppress(FileNotFoundError), connection_lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        self._leave()

    def _leave(self) -> None:
        if not self._ending:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(_GRACE_SECONDS)
        if self.outbox:
            shutil.rmtree(self.outbox.parent, ignore_errors=True)  # the scratch folder
        os._exit(ExitCode.INCOMPLETE)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool | None:
        return self._is_spare() or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        return self._is_spare() or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self.is_condemned(item):
            raise Failure(Kind.ERROR, f"the test ended its xdist worker {STRIKES} times, and was not run again")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.outbox and (replay := getattr(report, "lanewise_case", {}).get("replay")):
            vars(report)["lanewise_replay"] = read_folder(self.outbox, replay)
            shutil.rmtree(self.outbox / replay)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._ending = True
