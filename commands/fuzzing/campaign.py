"""A run of the fuzzer: deals batches of programs to its workers, and is the one to write what they report."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any

from lanewise.build.packs import PackWriter
from lanewise.commands.fuzzing.bench import TOGETHER, Job
from lanewise.commands.fuzzing.findings import Finding
from lanewise.commands.fuzzing.groups import Groups
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Kind
from lanewise.process.service import ask
from lanewise.process.subprocess import Subprocess
from lanewise.results.file import ResultsWriter
from lanewise.results.records import Case
from lanewise.results.steps import NOT_TRIED, STEPS
from lanewise.results.summary import Summary


@dataclass(frozen=True)
class Plan:
    first: int
    programs: int | None  # there is at least one of these two budgets
    seconds: float | None
    triage: int

    @property
    def batches(self) -> Iterator[range]:
        """Cut at the same numbers wherever the run starts, so that a program has the same neighbours."""
        end, deadline = self.first + (self.programs or 1 << 62), time.monotonic() + (self.seconds or math.inf)
        for start in range(self.first - self.first % TOGETHER, end, TOGETHER):
            yield range(max(start, self.first), min(start + TOGETHER, end))
            if time.monotonic() > deadline:
                return


class Campaign:
    def __init__(self, job: Job, plan: Plan, workers: int) -> None:
        self.summary = Summary()
        self._job, self._plan, self._allowance = job, plan, plan.triage
        self._workers = [Subprocess() for _ in range(workers)]
        self._threads = ThreadPoolExecutor(workers)
        self._lock = threading.Lock()

    def start(self) -> tuple[str, Capabilities, list[str]]:
        """The device's name and capabilities, and any warnings. Raises Unavailable."""
        opened = self._threads.map(
            lambda each: ask(each, "open", "lanewise.commands.fuzzing.bench:Bench", self._job), self._workers
        )
        (name, device, warnings), *_ = opened
        self.groups = Groups(self._job.out, device)
        return name, device, warnings

    def run(self, writer: ResultsWriter, pack: PackWriter | None, show_progress: Callable[[], None]) -> None:
        self._writer, self._pack, self._batches = writer, pack, self._plan.batches
        working = {self._threads.submit(self._drive, worker) for worker in self._workers}
        try:
            while working:
                done, working = wait(working, 0.1, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                show_progress()
        finally:
            self._stop()

    def close(self) -> None:
        self._stop()
        for worker in self._workers:
            worker.close()

    def _stop(self) -> None:
        """Each thread then finds its worker gone, and writes what it knows of a failure in hand."""
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()

    def _drive(self, worker: Subprocess) -> None:
        def call(method: str, *arguments: object) -> Any:
            # The worker keeps the deadlines of its own compilers and kernels.
            return worker.call("invoke", method, *arguments, doing="a worker of the fuzzer", seconds=math.inf)

        planned: deque[range] = deque()
        # A short run is spread over the workers; a long one keeps each worker's compilers busy.
        for ahead in itertools.chain([1], itertools.repeat(self._job.setup.build_threads + 1)):
            with self._lock:
                taken = list(itertools.islice(self._batches, ahead - len(planned)))
            for numbers in taken:
                call("plan", numbers)
            planned += taken
            if not planned:
                return
            self._run_batch(call, planned.popleft())

    def _run_batch(self, call: Callable[..., Any], numbers: range) -> None:
        while numbers:
            cases, parcel = call("run", len(numbers))
            number, numbers = numbers[len(cases) - 1], numbers[len(cases) :]
            failed = cases.pop() if cases[-1].kind else None
            with self._lock:
                if self._pack:
                    self._pack.add(parcel)
                for case in cases:
                    self._add(case)
            if failed:
                self._investigate(call, failed, self._job.seed_of(number))
        call("forget")

    def _investigate(self, call: Callable[..., Any], case: Case, seed: str) -> None:
        finding = Finding(case)
        try:
            if self._job.target or case.kind is Kind.ERROR:  # the latter is no compiler's doing
                return
            with self._lock:
                self._allowance -= 1
                allowed, shortest = self._allowance >= 0, self.groups.shortest
            if not allowed:
                why = f"{NOT_TRIED}{self._plan.triage} failures were triaged already"
                finding = Finding(replace(case, triage=dict.fromkeys(STEPS, why)))
                return
            finding = Finding(call("record"))
            finding = call("conclude", shortest)
        finally:
            with self._lock:
                self._add(self.groups.file(finding, seed))

    def _add(self, case: Case) -> None:
        self.summary.add(case)  # first, so that a failure is printed even if the disk is full
        self._writer.add(case)
