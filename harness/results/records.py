"""The result of one case."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import msgspec

from lanewise.model.capabilities import ON_SIMULATOR
from lanewise.model.errors import Kind, unknown
from lanewise.model.triton import TRITON
from lanewise.results.compile_time import Build
from lanewise.support import logs

# In the detail of a case whose kernel a pack lacks. Results that were stored without `unpacked` are known by it.
NOT_PACKED = "is not in the pack"


class Status(StrEnum):
    """How a case ended. `known` is a failure that a waiver or known issue covers."""

    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"
    KNOWN = "known"
    FLAKY = "flaky"


class Execution(StrEnum):
    """From the weakest evidence to the strongest."""

    COMPILED = "compiled"
    EMULATED = "emulated"
    SIMULATED = "simulated"
    NATIVE = "native"

    @classmethod
    def shown(cls, *, simulated: bool) -> list["Execution"]:
        """Those that a table counts, the strongest first. `simulated` says whether a simulator took part."""
        return [each for each in reversed(cls) if simulated or each is not cls.SIMULATED]


STRENGTH = {execution: rank for rank, execution in enumerate([None, *Execution])}  # None: no kernel was built


class MachineCode(StrEnum):
    """Whether a build found the case's instruction. These tags are part of the stored format."""

    FOUND = "found"
    EXPANDED = "expanded into"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Case:
    """What one test did on one device: a line of results.jsonl. docs/results.md describes the fields."""

    id: str
    device: str
    target: str
    status: Status
    execution: Execution | None = None  # None where no kernel was even built
    seconds: float = 0
    compared: int | None = None  # elements
    imitated: list[str] | None = None
    machine_code: str | None = None  # a MachineCode, ": ", and the opcodes or the reason
    # Where the device's own chain did not build all its kernels: the name, version and hash of each stage that did.
    stages: list[dict[str, str]] | None = None
    cost: dict[str, int] | None = None
    covers: list[str] | None = None  # the instruction families in its kernels
    builds: list[Build] | None = None  # on their way to the run's compile time; no file has them
    reason: str | None = None
    applicable: bool | None = None  # false where it skips because it is another vendor's
    kind: Kind | None = None
    detail: str | None = None
    wrong: int | None = None  # elements, in the comparison that failed; bytes, in an overrun
    wrong_sha256: str | None = None  # of their places and their bits
    unpacked: bool | None = None  # true where a pack lacks its kernel, so that it says nothing about any compiler
    likely_cause: str | None = None  # the reason of a known issue that resembles this failure, but does not cover it
    seed: int | None = None
    rerun: str | None = None
    waiver: dict[str, str] | None = None
    # By step (see steps.py): "passes", "fails" or "not tried: <why>".
    triage: dict[str, str] | None = None
    stage: str | None = None  # "front end" or "assembler", where triage or a known issue tells which is to blame
    retried: str | None = None  # why a first try was not counted
    replay: str | None = None  # a folder, relative to the results
    finding: str | None = None  # from `lanewise fuzz`: the test that stands for it and its duplicates, likewise

    @property
    def suite(self) -> str:
        return self.id.partition("::")[0].partition("/")[0]

    @property
    def headline(self) -> str:
        """The line of `detail` that says most."""
        detail = self.detail or ""
        return logs.headline(detail) if self.kind is Kind.COMPILE else detail.partition("\n")[0]

    @property
    def not_applicable(self) -> bool:
        """Whether it skipped as another vendor's case. Summaries and reports count those apart."""
        return self.applicable is False and self.status is Status.SKIP

    @property
    def on_simulator(self) -> bool:
        """Whether its device is simulated, whatever its own execution."""
        return self.target.endswith(ON_SIMULATOR)

    @property
    def built_by(self) -> str:
        """Its `stages` in words."""
        named = (f"{stage.get('name')} {stage.get('version')}".strip() for stage in self.stages or ())
        return " with ".join(named) or "a prebuilt binary"

    @property
    def is_triton(self) -> bool:
        """Whether Triton compiled its kernel."""
        return any(stage.get("name") == TRITON for stage in self.stages or ())

    @property
    def is_users_ptx(self) -> bool:
        """Whether its kernel was given as PTX. Only such a kernel has `stages` of its own without Triton."""
        return bool(self.stages) and not self.is_triton

    @property
    def waiver_reason(self) -> str:
        """The reason and the ticket of its waiver, or an empty string."""
        return " ".join(filter(None, map((self.waiver or {}).get, ("reason", "ticket"))))

    def waived_by(self, origin: str) -> bool:
        """Whether it has a waiver that is the "user"'s, or "shipped"."""
        return (self.waiver or {}).get("origin") == origin

    @property
    def machine_code_tag(self) -> str:
        """The MachineCode that opens `machine_code`, or an empty string."""
        return (self.machine_code or "").partition(":")[0]

    def to_json(self) -> dict[str, Any]:
        """Plain values only, as a file or another process needs them."""
        present = {name: value for name, value in vars(self).items() if value is not None or name == "execution"}
        if self.builds:
            present["builds"] = list(map(tuple, self.builds))
        return present | {name: str(present[name]) for name in ("status", "execution", "kind") if present.get(name)}

    @classmethod
    def from_json(cls, line: dict[str, Any]) -> "Case":
        """The inverse of `to_json`. It ignores unknown keys, and raises ValueError for a missing or malformed one."""
        try:
            return msgspec.convert(line, cls)
        except msgspec.ValidationError:
            for key, enum in (("status", Status), ("execution", Execution), ("kind", Kind)):
                if line.get(key) not in (None, *enum):
                    raise unknown(key, line[key], enum) from None
            raise
