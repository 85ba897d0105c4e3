"""A kind of fault, the case in which it is planted on one device, and what became of it."""

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from lanewise.build.batches import Batchable, build_arch
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Kind
from lanewise.model.kernel import Source
from lanewise.results.records import Case, Status

SIZE = "$size"  # in an id or an edit: 32, or on a device without such sub-groups its largest size


class Outcome(StrEnum):
    """Whether the suites noticed a planted fault."""

    CAUGHT = "caught"
    SURVIVED = "survived"
    UNDECIDED = "undecided"  # the trial shows nothing, which is no better than a survivor
    INEXPRESSIBLE = "inexpressible"


class NotPlanted(Exception):
    """A fault could not be put into a kernel. It carries the outcome to record, and why."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(outcome, reason)
        self.outcome = outcome
        self.reason = reason


@dataclass(frozen=True)
class Edit:
    """As `re.sub` takes them."""

    find: str
    put: str


@dataclass(frozen=True)
class Fault:
    """An edit that makes a kernel wrong, and the cases that must then fail."""

    name: str
    does: str
    cases: tuple[str, ...]  # ids, with * for any text; the first that a device can run must catch it
    edits: Mapping[str, Edit]  # by dialect
    caught_as: tuple[Kind, ...] = (Kind.MISMATCH,)
    archs: tuple[str, ...] = ()  # the only chips on which it is a fault

    @property
    def suite(self) -> str:
        return self.cases[0].partition("/")[0]

    @property
    def disruptive(self) -> bool:
        return Kind.CRASH in self.caught_as or Kind.TIMEOUT in self.caught_as

    @property
    def restarts_driver(self) -> bool:
        return self.disruptive or Kind.OVERRUN in self.caught_as

    def plant(self, kernels: Mapping[str, Batchable], device: Capabilities) -> tuple[str, Batchable]:
        """Of `kernels` by their case's id, the one for `device`, and a faulty copy. Raises NotPlanted."""
        case = self._choose(kernels, device)
        kernel, arch = kernels[case], build_arch(device, [kernels[case]._needs.min_arch])
        if (dialect := kernel._dialect(device)) not in self.edits:
            raise NotPlanted(Outcome.INEXPRESSIBLE, f"needs {' or '.join(self.edits)} source; the device has {dialect}")
        find, put = (_sized(text, device) for text in vars(self.edits[dialect]).values())

        # A name of its own lets it share a module. Builds are cached by their text, so no real run can get this one.
        planted = copy.copy(kernel)
        planted.name = f"{kernel.name}_planted_{self.name.replace('-', '_')}"
        sound = planted._source(device, arch)
        faulty: Source = replace(sound, body=re.sub(find, put, sound.body))
        if faulty == sound:
            raise NotPlanted(Outcome.UNDECIDED, f"the edit changes nothing in the kernel of {case}")
        vars(planted)["_source"] = lambda device, arch: faulty
        return case, planted

    def judge(self, unplanted: Case, planted: Case | None) -> tuple[Outcome, str]:
        """Only the failure that the fault is meant to cause counts, and only in a case that passes without it."""
        if unplanted.status is not Status.PASS or planted is None:
            return Outcome.UNDECIDED, f"the case does not pass even without the fault: {_headline(unplanted)}"
        if planted.status is Status.PASS:
            return Outcome.SURVIVED, f"the case passes, after comparing {planted.compared} elements"
        if planted.status is Status.FAIL and planted.kind in self.caught_as:
            return Outcome.CAUGHT, _headline(planted)
        return Outcome.UNDECIDED, f"expected {' or '.join(self.caught_as)}, but got {_headline(planted)}"

    def _choose(self, kernels: Mapping[str, Batchable], device: Capabilities) -> str:
        reasons = []
        for case in self._matching(kernels, device):
            if not (reason := Needs(archs=self.archs).unmet_by(device) or kernels[case]._unmet_by(device)):
                return case
            reasons.append(reason)
        if reasons:
            among = "the device can run none of its cases; the first " * (len(set(reasons)) > 1)
            raise NotPlanted(Outcome.INEXPRESSIBLE, among + reasons[0])
        raise NotPlanted(Outcome.UNDECIDED, f"the standard tier has no case {_sized(self.cases[0], device)}")

    def _matching(self, kernels: Mapping[str, Batchable], device: Capabilities) -> Iterator[str]:
        for wanted in self.cases:
            pattern = re.compile(re.escape(_sized(wanted, device)).replace(r"\*", ".*"))
            yield from filter(pattern.fullmatch, kernels)


def _sized(text: str, device: Capabilities) -> str:
    return text.replace(SIZE, str(32 if 32 in device.sub_group_sizes else max(device.sub_group_sizes)))


def _headline(case: Case) -> str:
    return f"{case.kind or case.status}: {case.detail or case.reason}".partition("\n")[0]
