"""A run of the fuzzer: programs compile ahead on all cores, and are launched in order and then forgotten."""

import itertools
import shlex
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.build.offline import OfflineTarget
from lanewise.build.packs import PackWriter
from lanewise.fuzz.findings import FINDINGS, Findings
from lanewise.fuzz.trial import attempt
from lanewise.kernel import C_DIALECTS
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.replay.folder import clear_replays
from lanewise.results.file import ResultsWriter
from lanewise.results.records import Case
from lanewise.results.summary import Summary
from lanewise.runtime.connection import Connection
from lanewise.runtime.setup import Setup

_TOGETHER = 32  # programs of one flavour, in one module


@dataclass(frozen=True)
class Plan:
    seed: int
    first: int
    programs: int | None  # a budget; there is at least one of the two
    seconds: float | None
    triage: int
    rerun: tuple[str, ...]  # the options that choose the same device and compiler


@dataclass(frozen=True)
class _Numbered:
    number: int
    flavour: Flavour
    kernel: ProgramKernel


def flavours_of(on: Connection | OfflineTarget) -> list[Flavour]:
    device = on.capabilities
    return [Flavour(name, size) for name in device.dialects if name in C_DIALECTS for size in device.sub_group_sizes]


class Campaign:
    def __init__(
        self, on: Connection | OfflineTarget, setup: Setup, plan: Plan, out: Path, writer: ResultsWriter
    ) -> None:
        self.summary = Summary()
        self.findings = None
        if isinstance(on, Connection):
            self.findings = Findings(on, out, most=plan.triage, has_compiler=not setup.pack)
        self._on, self._plan, self._writer = on, plan, writer
        self._ahead = 2 * setup.build_threads
        clear_replays(out)
        shutil.rmtree(out / FINDINGS, ignore_errors=True)

    def run(self, pack: PackWriter | None, show_progress: Callable[[], None]) -> None:
        deadline = time.monotonic() + (self._plan.seconds or float("inf"))
        for batch in self._planned_batches():
            for each in batch:
                self._try(each)
                if pack and isinstance(self._on, OfflineTarget):
                    pack.add(self._on.packer.take())
                show_progress()
                if time.monotonic() > deadline:
                    return
            self._on.builder.forget(each.kernel for each in batch)

    def _planned_batches(self) -> Iterator[list[_Numbered]]:
        planned: deque[list[_Numbered]] = deque()
        for batch in self._batches():
            kernels = [each.kernel for each in batch]
            self._on.builder.plan([kernels], {kernel.name for kernel in kernels})
            planned.append(batch)
            if len(planned) > self._ahead:
                yield planned.popleft()
        yield from planned

    def _batches(self) -> Iterator[list[_Numbered]]:
        plan, flavours = self._plan, flavours_of(self._on)
        numbers = itertools.islice(itertools.count(plan.first), plan.programs)
        for turn, together in itertools.groupby(numbers, lambda number: number // _TOGETHER):
            flavour = flavours[turn % len(flavours)]
            programs = {number: generate(flavour, self._seed(number)) for number in together}
            yield [
                _Numbered(number, flavour, ProgramKernel(each, flavour.dialect)) for number, each in programs.items()
            ]

    def _seed(self, number: int) -> str:
        return f"{self._plan.seed} {number}"

    def _try(self, each: _Numbered) -> None:
        plan, seed = self._plan, self._seed(each.number)
        trial = attempt(self._on, each.kernel, seed)
        case = trial.as_case(f"fuzz/{each.flavour}::program[seed={plan.seed}-number={each.number}]", self._on)
        if trial.failure:
            words = ["lanewise", "fuzz", *plan.rerun, f"--seed={plan.seed}", f"--first={each.number}", "--programs=1"]
            case = replace(case, seed=plan.seed, rerun=shlex.join(words))
        if not (trial.failure and self.findings):
            return self._add(case)
        self.findings.latest = case
        try:
            return self.findings.investigate(case, trial, each.flavour.dialect, seed)
        finally:
            self._add(self.findings.latest)

    def _add(self, case: Case) -> None:
        self._writer.add(case)
        self.summary.add(case)
