"""One of the fuzzer's worker processes: it makes programs, has them compiled ahead, and checks them."""

import gc
import itertools
import shlex
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lanewise.build.batches import Batchable
from lanewise.build.options import DeviceOptions
from lanewise.commands.fuzzing.duplicates import Duplicates
from lanewise.commands.fuzzing.emit import SourceFile
from lanewise.commands.fuzzing.findings import Finding, showing
from lanewise.commands.fuzzing.investigation import Investigation
from lanewise.commands.fuzzing.job import Job, Report
from lanewise.commands.fuzzing.schedule import DEFAULT, Schedule, no_such_dialect
from lanewise.commands.fuzzing.shared_launch import SharedLaunch
from lanewise.commands.fuzzing.trial import Trial, attempt
from lanewise.execute.discovery import Selection, select, select_target
from lanewise.execute.session import DeviceSession
from lanewise.kernels.fuzz.batch import MERGED, Member, MergedKernel
from lanewise.kernels.fuzz.generate import generate
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.known import first_in, known_bugs
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Unavailable
from lanewise.model.stages import PTX
from lanewise.results.records import Case, Status
from lanewise.support.registry import static_target

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


@dataclass(eq=False)
class _Entry:
    number: int
    kernel: ProgramKernel
    left_out: str | None  # why
    merged: MergedKernel | None = None
    sharers: Sequence["_Entry"] = ()  # the members of that kernel
    verdict: Trial | Case | None = None  # once it has run


class Worker:
    """The campaign calls `plan` for a batch, `run` until it is done, and `forget`. After a failure it may call more."""

    def __init__(self, job: Job) -> None:
        selection = _selection(job)
        self._job, self._on, self._warnings = job, selection.connected[0], selection.warnings
        device, programs = self._on.capabilities, job.programs
        self._schedule = Schedule.of(self._on.name, device, programs.dialect, programs.levels)
        self._avoided = [bug for bug in known_bugs() if programs.skip_known and bug.afflicts(device)]
        # A pack holds each program by itself, so that any part of it can be run.
        self._merges = programs.dialect == PTX and not (job.target or job.setup.pack)
        self._planned: deque[_Entry] = deque()
        self._done: list[Batchable] = []
        self._duplicates = Duplicates()
        self._failed: Investigation | None = None
        gc.freeze()  # the tables stay, and programs hold few cycles
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def describe(self) -> tuple[str, Capabilities, Schedule, list[str]]:
        """The device's name and capabilities, what it will run, and any warnings."""
        return self._on.name, self._on.capabilities, self._schedule, self._warnings

    def plan(self, numbers: range) -> None:
        """Make these programs, and begin to build them."""
        entries = list(map(self._entry, numbers))
        wanted = [each for each in entries if not (each.left_out or each.kernel._unmet_by(self._on.capabilities))]
        if self._merges:
            self._merge(wanted)
        self._on.builder.prepare(list(dict.fromkeys(each.merged or each.kernel for each in wanted)))
        self._planned += entries

    def run(self, count: int) -> Report:
        """The next `count` programs, or those up to the first that fails."""
        report = Report()
        while len(report.cases) < count and not (report.cases and report.cases[-1].kind):
            entry = self._planned.popleft()
            report.cases.append(case := self._try(entry))
            if isinstance(entry.verdict, Trial) and (parcel := entry.verdict.attempt.parcel):
                report.parcels.append(parcel)
            report.left_out += bool(entry.left_out)
            if self._job.emits and case.status is not Status.SKIP:
                stem = f"{self._schedule.flavour(entry.number)}_{self._job.programs.seed}_{entry.number:07}"
                report.sources.append(SourceFile.of(entry.kernel, self._on, case.id, stem))
        return report

    def forget(self) -> None:
        """Drop the builds of the programs that have run."""
        self._on.builder.forget(self._done)
        self._done = []

    def as_duplicate(self, new_patterns: Sequence[tuple[str, str]]) -> Finding | None:
        """The failure, if a group explains it. `new_patterns` has the group and text of those not yet given."""
        assert self._failed
        self._duplicates.learn(new_patterns)
        return self._failed.as_duplicate(self._duplicates)

    def record(self) -> Case:
        """As `Investigation.record`."""
        assert self._failed
        return self._failed.record()

    def conclude(self, shortest: Mapping[str, int]) -> Finding:
        """As `Investigation.conclude`."""
        assert self._failed
        return self._failed.conclude(shortest, has_compiler=not self._job.setup.pack)

    def _entry(self, number: int) -> _Entry:
        flavour, level = self._schedule.flavour(number), self._schedule.level(number)
        program = generate(flavour, self._job.seed_of(number), released=self._job.programs.basic or None)
        bug = first_in(self._avoided, program, level)
        left_out = f"left out for the known bug {bug.name}" if bug else None
        return _Entry(number, ProgramKernel(program, flavour.dialect).at(level), left_out)

    def _merge(self, entries: list[_Entry]) -> None:
        for _, neighbours in itertools.groupby(entries, lambda each: each.number // MERGED):
            if len(sharers := list(neighbours)) > 1:
                members = [Member(each.kernel, self._job.seed_of(each.number)) for each in sharers]
                merged = MergedKernel(members).at(self._schedule.level(sharers[0].number))
                for each in sharers:
                    each.merged, each.sharers = merged, sharers

    def _try(self, entry: _Entry) -> Case:
        job, on, number = self._job, self._on, entry.number
        flavour, level = self._schedule.flavour(number), self._schedule.level(number)
        id = (
            f"fuzz/{flavour}::program[seed={job.programs.seed}-number={number}{f'-level={level}' * (level != DEFAULT)}]"
        )
        if entry.left_out:
            return Case(id, on.name, on.capabilities.target, Status.SKIP, reason=entry.left_out)
        self._done.append(entry.merged or entry.kernel)
        verdict, sharers, entry.sharers = self._verdict(entry), entry.sharers, ()  # which was a cycle
        if isinstance(verdict, Case):
            return replace(verdict, id=id)
        case = verdict.as_case(id)
        if not verdict.failure:
            return case
        first, last = number, number
        if verdict.kernel is not entry.kernel:
            first, last = sharers[0].number, sharers[-1].number
            note = f"this is the kernel that programs {first} to {last} share; by itself the program does not fail so"
            case = replace(case, detail=f"{case.detail}\n{note}")
        case = replace(case, seed=job.programs.seed, rerun=shlex.join(self._rerun(first, last, level)))
        case = showing(case, entry.kernel.program, "the program")
        if isinstance(on, DeviceSession):
            seed = job.seed_of(number)
            self._failed = Investigation(on, job.out, verdict, case, flavour.dialect, seed, level=level)
        return case

    def _verdict(self, entry: _Entry) -> Trial | Case:
        if entry.merged and not entry.verdict and isinstance(self._on, DeviceSession):
            launch = SharedLaunch.of(self._on, entry.merged)
            own = launch.verdicts(self._on)
            for place, (each, passed) in enumerate(zip(entry.sharers, launch.passed(), strict=True)):
                each.verdict = own.get(place, passed)
        entry.verdict = entry.verdict or attempt(self._on, entry.kernel, self._job.seed_of(entry.number))
        return entry.verdict

    def _rerun(self, first: int, last: int, level: str) -> Iterator[str]:
        job, programs = self._job, self._job.programs
        yield from ("lanewise", "fuzz", f"--{'target' if job.target else 'device'}={self._on.name}", *job.rerun)
        yield from [f"--dialect={programs.dialect}"] * bool(programs.dialect)
        yield from ["--basic"] * programs.basic
        yield from ["--skip-known"] * (programs.skip_known and last > first)
        yield from (f"--level={level}", f"--seed={programs.seed}", f"--first={first}", f"--programs={last - first + 1}")


def _selection(job: Job) -> Selection:
    selection = select_target(job.target, job.setup) if job.target else select(job.devices, job.setup)
    for name, device in selection.devices.items():
        if isinstance(device, Unavailable):
            if job.programs.dialect == PTX and not job.setup.pack:
                _require_nvidia(job)
            raise type(device)(device.state, f"device {name}: {device.cause}", device.fix)
    return selection


def _require_nvidia(job: Job) -> None:
    """Only a device that is open can say which dialects it takes instead."""
    if job.target:
        others = {job.target: static_target(job.target)[1]}
    else:
        others = {each.name: each.capabilities for each in select(job.devices, DeviceOptions()).connected}
    for name, device in others.items():
        if device.backend != "cuda":
            raise no_such_dialect(name, PTX, device)
