"""One of the fuzzer's worker processes: it makes programs, has them compiled ahead, and checks them."""

import shlex
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Parcel
from lanewise.commands.fuzzing.findings import Finding, Investigation, showing
from lanewise.commands.fuzzing.trial import attempt
from lanewise.execute.discovery import select, select_target
from lanewise.execute.offline import OfflineTarget
from lanewise.execute.session import DeviceSession
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import State, Unavailable
from lanewise.model.kernel import C_DIALECTS
from lanewise.results.records import Case

TOGETHER = 32  # programs of one flavour, in one module


@dataclass(frozen=True)
class Job:
    devices: list[str]  # one, or none for the default
    target: str | None  # to build for, in place of a device
    setup: DeviceOptions
    seed: int
    out: Path
    rerun: tuple[str, ...]  # the options that choose the same compiler

    def seed_of(self, number: int) -> str:
        return f"{self.seed} {number}"


class Bench:
    def __init__(self, job: Job) -> None:
        selection = select_target(job.target, job.setup) if job.target else select(job.devices, job.setup)
        for name, device in selection.devices.items():
            if isinstance(device, Unavailable):
                raise type(device)(device.state, f"device {name}: {device.cause}", device.fix)
        self._job, self._on, self._warnings = job, selection.connected[0], selection.warnings
        offered = self._on.capabilities
        dialects = [dialect for dialect in offered.dialects if dialect in C_DIALECTS]
        self._flavours = [Flavour(dialect, size) for dialect in dialects for size in offered.sub_group_sizes]
        if not self._flavours:
            cause = f"{self._on.name} takes no CUDA, HIP or OpenCL source with a sub-group size"
            raise Unavailable(State.NO_DEVICE, cause, "name another --device")
        self._planned: deque[tuple[int, ProgramKernel]] = deque()
        self._done: list[ProgramKernel] = []
        self._failed: Investigation | None = None

    def describe(self) -> tuple[str, Capabilities, list[str]]:
        return self._on.name, self._on.capabilities, self._warnings

    def plan(self, numbers: range) -> None:
        flavour = self._flavour(numbers[0])
        kernels = [ProgramKernel(generate(flavour, self._job.seed_of(number)), flavour.dialect) for number in numbers]
        self._on.builder.prepare(kernels)
        self._planned += zip(numbers, kernels, strict=True)

    def run(self, count: int) -> tuple[list[Case], Parcel | None]:
        """The next `count` programs, or those up to the first that fails."""
        cases: list[Case] = []
        while len(cases) < count and not (cases and cases[-1].kind):
            cases.append(self._try(*self._planned.popleft()))
        return cases, self._on.packer.take() if isinstance(self._on, OfflineTarget) else None

    def forget(self) -> None:
        self._on.builder.forget(self._done)
        self._done = []

    def record(self) -> Case:
        assert self._failed
        return self._failed.record()

    def conclude(self, shortest: Mapping[str, int]) -> Finding:
        assert self._failed
        return self._failed.conclude(shortest, has_compiler=not self._job.setup.pack)

    def _flavour(self, number: int) -> Flavour:
        return self._flavours[number // TOGETHER % len(self._flavours)]

    def _try(self, number: int, kernel: ProgramKernel) -> Case:
        job, on, flavour = self._job, self._on, self._flavour(number)
        self._done.append(kernel)
        trial = attempt(on, kernel, job.seed_of(number))
        case = trial.as_case(f"fuzz/{flavour}::program[seed={job.seed}-number={number}]", on)
        if trial.failure:
            words = ["lanewise", "fuzz", f"--{'target' if job.target else 'device'}={on.name}", *job.rerun]
            rerun = shlex.join([*words, f"--seed={job.seed}", f"--first={number}", "--programs=1"])
            case = showing(replace(case, seed=job.seed, rerun=rerun), kernel.program, "the program")
        if trial.failure and isinstance(on, DeviceSession):
            self._failed = Investigation(on, job.out, trial, case, flavour.dialect, job.seed_of(number))
        return case
