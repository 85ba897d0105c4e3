"""One program on one device."""

import time
from dataclasses import dataclass

from lanewise.execute.compare import compared, wrong_values
from lanewise.execute.device import Device
from lanewise.execute.offline import OfflineTarget
from lanewise.execute.session import DeviceSession
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model.errors import Failure
from lanewise.results.records import Case, Execution, Status


@dataclass(frozen=True)
class Trial:
    kernel: ProgramKernel
    failure: Failure | None = None
    device: Device | None = None  # unless it was only built
    skipped: str | None = None
    seconds: float = 0
    compared: int | None = None

    def as_case(self, id: str, on: DeviceSession | OfflineTarget) -> Case:
        device, failure = self.device, self.failure
        if self.skipped:
            return Case(id, on.name, on.capabilities.target, Status.SKIP, reason=self.skipped)
        return Case(
            id,
            on.name,
            on.capabilities.target,
            Status.FAIL if failure else Status.PASS,
            device._execution if device else Execution.COMPILED,
            round(self.seconds, 4),
            self.compared,
            sorted(device._imitated) or None if device else None,
            kind=failure.kind if failure else None,
            detail=failure.detail if failure else None,
            **wrong_values(failure),
        )


def attempt(
    on: DeviceSession | OfflineTarget, kernel: ProgramKernel, seed: str, alone_with: tuple[str, ...] | None = None
) -> Trial:
    if reason := kernel._unmet_by(on.capabilities):
        return Trial(kernel, skipped=reason)
    started, before, device, failure = time.monotonic(), compared.elements, None, None
    try:
        if isinstance(on, OfflineTarget):
            on.build(kernel, ())
        else:
            kernel.check(device := Device(on, (), built_in=False, alone_with=alone_with), seed)
    except Failure as raised:
        failure = raised
    return Trial(kernel, failure, device, None, time.monotonic() - started, compared.elements - before or None)
