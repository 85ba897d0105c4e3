"""What a compiler provides. It meets a runtime only through the format of the artifact that it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from lanewise.model.capabilities import CompilerInfo

PTX = "ptx"  # the one format that an assembler takes further
DRIVER = "driver"  # as an assembler
UNKNOWN_DRIVER = CompilerInfo(DRIVER, "", "", "", "")  # as an assembler, until the artifact reaches a device
Listing = dict[str, frozenset[str]]  # the opcodes in each function of a module
Wheels = Callable[[str], list[str]]  # from a version to what pip must install


@dataclass(frozen=True)
class Compiler:
    """A compiler's entry point, in the group `lanewise.compilers`. Importing one loads no vendor library."""

    name: str  # as in --compiler
    stage: str | None  # "module:Class" of a Stage; None for a compiler inside a driver
    translates: tuple[tuple[str, str], ...] = ()  # each dialect or format that it takes, and what it gives for that
    optimiser_off: tuple[str, ...] = ()  # the options that turn its optimiser off
    accepted_flags: tuple[str, ...] = ("",)  # how the options begin that reach it
    needs_types: bool = False  # whether it compiles for a launch's arguments, as a Python JIT does
    needs_arch: bool = False  # whether its stages depend on the chip, so that it starts only once that is known
    wheels: Wheels | None = None  # if `NAME==VERSION` can install it
    file: str | None = None  # a pattern for the file by which a toolchain's folder is seen to hold it


@dataclass(frozen=True)
class StageOptions:
    """What a stage is made with."""

    toolchain: Path | None  # None for the installed one
    gives: str  # one of the formats in its record's `translates`
    assembler: Path | None = None  # the folder of --assembler, which must be able to read any PTX that it gives
    arch: str = ""  # only for a compiler that `needs_arch`


@dataclass(frozen=True)
class Unit:
    """The text of one module."""

    dialect: str  # for an assembler, "ptx"
    arch: str
    text: str
    entries: tuple[str, ...]
    options: tuple[str, ...]  # for the whole chain. Each stage takes those that are meant for it.
    binary: bytes | None = field(default=None, repr=False, compare=False)  # from a PrebuildingDriver

    def with_options(self, more: tuple[str, ...]) -> "Unit":
        """The same text, to be built anew with `more` after its own options."""
        return replace(self, options=(*self.options, *more), binary=None)


@dataclass(frozen=True)
class Product:
    """A stage's output, for a stage that can tell more of it than its bytes."""

    binary: bytes
    ptx: str = ""  # what it was assembled from
    report: str = ""  # as `ptxas -v` prints it

    @classmethod
    def of(cls, output: "bytes | Product") -> "Product":
        return output if isinstance(output, Product) else cls(bytes(output))


class Stage(Protocol):
    """One step from a source to an artifact. It is made in a child process, and needs no device.

    It raises Unavailable when it is made, and Failure afterwards. It may also have:

    - `own_assembler`, the folder of the ptxas that goes with it, if it gives PTX;
    - `disassemble(binary) -> Listing | str`, the opcodes of what it gives, or why they cannot be read;
    - `command(unit, source, output) -> list[str]`, which does what `compile` does, on files, for a vendor to paste.
    """

    def __init__(self, options: StageOptions) -> None: ...

    def describe(self) -> CompilerInfo:
        """The compiler that was really loaded, with hashes of all that shapes its output."""

    def compile(self, unit: Unit) -> bytes | Product:
        """The unit in the format that the stage gives."""
