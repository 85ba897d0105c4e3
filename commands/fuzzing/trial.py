"""One program on one device."""

from dataclasses import dataclass, replace

from lanewise.execute.device import Device
from lanewise.execute.run import Attempt, CaseSpec, run_case
from lanewise.execute.target import Target
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model.errors import Failure
from lanewise.results.records import Case


@dataclass(frozen=True)
class Trial:
    kernel: ProgramKernel
    attempt: Attempt

    @property
    def failure(self) -> Failure | None:
        return self.attempt.error if isinstance(self.attempt.error, Failure) else None

    @property
    def device(self) -> Device | None:
        return self.attempt.device

    @property
    def skipped(self) -> str | None:
        return self.attempt.result.reason

    def as_case(self, id: str, on: Target) -> Case:
        return replace(self.attempt.result, id=id)


def attempt(on: Target, kernel: ProgramKernel, seed: str, alone_with: tuple[str, ...] | None = None) -> Trial:
    made = run_case(
        CaseSpec(kernel.name, on.name, kernel=kernel), on, lambda device: kernel.check(device, seed), alone_with
    )
    if made.error and not isinstance(made.error, Failure):
        raise made.error
    return Trial(kernel, made)
