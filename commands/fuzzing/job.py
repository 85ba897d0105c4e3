"""What the campaign tells each worker, and what a worker reports back."""

from dataclasses import dataclass, field
from pathlib import Path

from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Parcel
from lanewise.commands.fuzzing.emit import SourceFile
from lanewise.results.records import Case


@dataclass(frozen=True)
class Programs:
    """All that decides, with the device, which program a number stands for, and whether it is run."""

    seed: int = 0
    dialect: str | None = None
    levels: tuple[str, ...] = ()  # in turn; none for the usual mix
    basic: bool = False
    skip_known: bool = False


@dataclass(frozen=True)
class Job:
    """What every worker is told."""

    devices: list[str]  # one, or none for the default
    target: str | None  # to build for, in place of a device
    setup: DeviceOptions
    programs: Programs
    out: Path
    rerun: tuple[str, ...]  # the options that choose the same compiler
    emits: bool = False

    def seed_of(self, number: int) -> str:
        """That of a program, and of its inputs."""
        return f"{self.programs.seed} {number}"


@dataclass
class Report:
    """On some programs. Only the last can have failed."""

    cases: list[Case] = field(default_factory=list)
    left_out: int = 0
    sources: list[SourceFile] = field(default_factory=list)
    parcels: list[Parcel] = field(default_factory=list)
