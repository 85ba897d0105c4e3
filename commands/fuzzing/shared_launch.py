"""Many PTX programs in one launch. That can only pass a program: any doubt gives it a launch of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from lanewise.build.batches import Batchable
from lanewise.commands.fuzzing.trial import Trial, attempt
from lanewise.execute.session import DeviceSession
from lanewise.kernels.fuzz.batch import MergedKernel
from lanewise.results.records import Case, Status


@contextmanager
def prepared(on: DeviceSession, kernels: Sequence[Batchable]) -> Iterator[None]:
    """They are built side by side, and dropped afterwards."""
    new = [kernel for kernel in kernels if not on.builder.knows(kernel)]
    on.builder.prepare(new)
    try:
        yield
    finally:
        on.builder.forget(new)


@dataclass(frozen=True)
class SharedLaunch:
    """A merged kernel's trial, and what it says of each member."""

    kernel: MergedKernel
    trial: Trial
    suspects: Sequence[int]  # the members that it does not show to be right

    @classmethod
    def of(cls, on: DeviceSession, kernel: MergedKernel) -> "SharedLaunch":
        """Launches it."""
        trial = attempt(on, kernel, "")
        everyone = range(len(kernel.members)) if trial.failure or trial.skipped else ()
        return cls(kernel, trial, kernel.wrong_members(trial.failure) or everyone)

    def verdicts(self, on: DeviceSession) -> dict[int, Trial]:
        """Each suspect's own trial, or the shared one where a failure would else be lost."""
        members = {place: self.kernel.members[place] for place in self.suspects}
        with prepared(on, [member.kernel for member in members.values()]):
            trials = {place: attempt(on, member.kernel, member.seed) for place, member in members.items()}
        if not (failure := self.trial.failure):
            return trials
        if self.kernel.wrong_members(failure):
            return {place: own if own.failure else self.trial for place, own in trials.items()}
        if not any(own.failure and own.failure.kind is failure.kind for own in trials.values()):
            trials[min(trials, key=lambda place: bool(trials[place].failure))] = self.trial
        return trials

    def passed(self) -> Iterator[Case]:
        """The result that each member has unless it is a suspect, but for its id."""
        whole = self.trial.as_case("")
        share = Case("", whole.device, whole.target, Status.PASS, whole.execution, imitated=whole.imitated)
        seconds = round(whole.seconds / len(self.kernel.members), 5)
        return (replace(share, seconds=seconds, compared=member.compared) for member in self.kernel.members)
