"""One program on one device."""

from dataclasses import dataclass, replace

from lanewise.execute.run import Attempt, CaseSpec, run_case
from lanewise.execute.target import Target
from lanewise.kernels.fuzz.batch import MergedKernel
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model.errors import Failure
from lanewise.results.records import Case

FuzzKernel = ProgramKernel | MergedKernel


@dataclass(frozen=True)
class Trial:
    """A kernel, and how its check ended."""

    kernel: FuzzKernel
    attempt: Attempt

    @property
    def failure(self) -> Failure | None:
        """Why it failed, if it did."""
        return self.attempt.error if isinstance(self.attempt.error, Failure) else None

    @property
    def skipped(self) -> str | None:
        """Why it skipped, if it did."""
        return self.attempt.result.reason

    def as_case(self, id: str) -> Case:
        """Its result, under this id."""
        return replace(self.attempt.result, id=id)


def attempt(on: Target, kernel: FuzzKernel, seed: str, alone_with: tuple[str, ...] | None = None) -> Trial:
    """With no device it is only built. Given `alone_with`, it is built by itself, with those options too."""
    made = run_case(
        CaseSpec(kernel.name, on.name, kernel=kernel), on, lambda device: kernel.check(device, seed), alone_with
    )
    if made.error and not isinstance(made.error, Failure):
        raise made.error
    return Trial(kernel, made)
