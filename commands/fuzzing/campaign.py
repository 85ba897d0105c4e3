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
from lanewise.commands.fuzzing.emit import SourceFolder
from lanewise.commands.fuzzing.findings import Finding
from lanewise.commands.fuzzing.groups import Groups
from lanewise.commands.fuzzing.job import Job, Report
from lanewise.commands.fuzzing.schedule import Schedule, batch_size
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Kind
from lanewise.process.service import ask
from lanewise.process.subprocess import Subprocess
from lanewise.results.file import ResultsWriter
from lanewise.results.records import Case
from lanewise.results.steps import untried
from lanewise.results.summary import Summary

TRIAGE, PROGRAMS_FOR_ONE_MORE = 200, 1000  # how many failures are reduced by default


@dataclass(frozen=True)
class Plan:
    """The budgets of a run."""

    first: int
    programs: int | None  # there is at least one of these two budgets
    seconds: float | None
    triage: int | None

    def reductions(self, programs: int) -> int:
        """How many failures may be reduced among so many programs. The rare bugs of a long run come late."""
        return TRIAGE + programs // PROGRAMS_FOR_ONE_MORE if self.triage is None else self.triage

    def batches(self, size: int) -> Iterator[range]:
        """Cut at the same numbers wherever the run starts, so that a program has the same neighbours."""
        end, deadline = self.first + (self.programs or 1 << 62), time.monotonic() + (self.seconds or math.inf)
        for start in range(self.first - self.first % size, end, size):
            yield range(max(start, self.first), min(start + size, end))
            if time.monotonic() > deadline:
                return


class _WorkerProxy:
    """The `Worker` in another process."""

    def __init__(self, process: Subprocess) -> None:
        self._process, self._patterns_given = process, 0

    def call(self, method: str, *arguments: object) -> Any:
        # The worker keeps the deadlines of its own compilers and kernels.
        return self._process.call(method, *arguments, doing="a worker of the fuzzer", seconds=math.inf)

    def as_duplicate(self, patterns: list[tuple[str, str]]) -> Finding | None:
        new = patterns[self._patterns_given :]
        self._patterns_given += len(new)
        return self.call("as_duplicate", new) if self._patterns_given else None


class Campaign:
    """Each worker has a thread here that drives it."""

    def __init__(self, job: Job, plan: Plan, workers: int) -> None:
        self.summary = Summary()
        self.left_out = 0  # programs, for a known bug
        self.untriaged = 0  # failures beyond the budget
        self._job, self._plan, self._reductions = job, plan, 0
        self._workers = [Subprocess() for _ in range(workers)]
        self._threads = ThreadPoolExecutor(workers)
        self._lock = threading.Lock()

    def start(self) -> tuple[str, Capabilities, Schedule, list[str]]:
        """The device's name and capabilities, what it will run, and any warnings. Raises Unavailable."""
        opened = self._threads.map(
            lambda each: ask(each, "open", "lanewise.commands.fuzzing.worker:Worker", self._job), self._workers
        )
        (name, device, schedule, warnings), *_ = opened
        self.groups = Groups(self._job.out, device)
        return name, device, schedule, warnings

    def run(
        self,
        writer: ResultsWriter,
        pack: PackWriter | None,
        sources: SourceFolder | None,
        show_progress: Callable[[], None],
    ) -> None:
        """Until the budget is spent, or something is raised."""
        self._writer, self._pack, self._sources = writer, pack, sources
        self._batches = self._plan.batches(batch_size(self._job.programs.dialect))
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
        """End the workers."""
        self._stop()
        for worker in self._workers:
            worker.close()

    def _stop(self) -> None:
        """Each thread then finds its worker gone, and writes what it knows of a failure in hand."""
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()

    def _drive(self, process: Subprocess) -> None:
        worker = _WorkerProxy(process)
        planned: deque[range] = deque()
        # A short run is spread over the workers; a long one keeps each worker's compilers busy.
        for ahead in itertools.chain([1], itertools.repeat(self._job.setup.build_threads + 1)):
            with self._lock:
                taken = list(itertools.islice(self._batches, ahead - len(planned)))
            for numbers in taken:
                worker.call("plan", numbers)
            planned += taken
            if not planned:
                return
            self._run_batch(worker, planned.popleft())

    def _run_batch(self, worker: _WorkerProxy, numbers: range) -> None:
        while numbers:
            report: Report = worker.call("run", len(numbers))
            cases = report.cases
            number, numbers = numbers[len(cases) - 1], numbers[len(cases) :]
            failed = cases.pop() if cases[-1].kind else None
            with self._lock:
                self.left_out += report.left_out
                if self._pack:
                    for parcel in report.parcels:
                        self._pack.add(parcel)
                for case in cases:
                    self._add(case)
            if failed:
                self._investigate(worker, failed, self._job.seed_of(number))
            if self._sources:
                self._sources.add(report.sources)
        worker.call("forget")

    def _investigate(self, worker: _WorkerProxy, case: Case, seed: str) -> None:
        finding = Finding(case)
        try:
            if self._job.target or case.kind is Kind.ERROR:  # the latter is no compiler's doing
                return
            if duplicate := worker.as_duplicate(self.groups.patterns):
                finding = duplicate
                return
            with self._lock:
                allowed = self._reductions < self._plan.reductions(self.summary.statuses.total())
                self._reductions += allowed
                self.untriaged += not allowed
                shortest = self.groups.shortest
            if not allowed:
                why = f"{self._reductions} failures were triaged already"
                finding = Finding(replace(case, triage=untried(why)))
                return
            finding = Finding(worker.call("record"))
            finding = worker.call("conclude", shortest)
        finally:
            with self._lock:
                self._add(self.groups.file(finding, seed))

    def _add(self, case: Case) -> None:
        self.summary.add(case)  # first, so that a failure is printed even if the disk is full
        self._writer.add(case)
