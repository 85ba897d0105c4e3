"""A chain's stages at work, in a child process. To the rest of Lanewise they are one compiler."""

import pkgutil
import resource
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from packaging.version import Version

from lanewise.build.measure import measure
from lanewise.model.artifact import Artifact, Timing
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, State, Unavailable
from lanewise.model.kernel import source_bytes
from lanewise.model.stages import PTX, UNKNOWN_DRIVER, Listing, Product, StageOptions, Unit
from lanewise.model.triton import TRITON, split_note

_Recipe = tuple[str, StageOptions]  # a stage's "module:Class", and what it is made with


class Stages:
    """A front end, and perhaps an assembler."""

    def __init__(self, first: _Recipe, assembler: _Recipe | None, default: bool, has_ptx: bool) -> None:
        """`has_ptx` is whether the first stage can be asked for PTX, whatever it gives in this chain."""
        self._recipe, self._default, self._has_ptx = first, default, has_ptx or first[1].gives == PTX
        self._front = _made(*first)
        self._assembler = None
        self._artifact = (assembler or first)[1].gives
        if assembler:
            name, options = assembler
            folder = options.toolchain or getattr(self._front, "own_assembler", None)
            self._assembler = _made(name, replace(options, toolchain=folder))

    def describe(self) -> CompilerInfo:
        """The front end, with the hashes and limits of the whole chain."""
        front, *assembler = self._descriptions
        front = replace(front, default=self._default)
        if not assembler:
            return front if front.stages else front.with_stages()
        last = assembler[0]
        if front.ptx and last.ptx and Version(front.ptx) > Version(last.ptx):  # every case would fail to compile
            cause = f"{front} emits PTX {front.ptx}, but {last} accepts only up to {last.ptx}"
            raise Unavailable(State.BROKEN, cause, "use a newer --assembler, or an older --toolchain")
        return front.before(last)

    def compile(self, unit: Unit) -> Artifact:
        """Raises Failure."""
        clock = [_processor_seconds()]
        product = Product.of(self._front.compile(unit))
        clock.append(_processor_seconds())
        if self._assembler:
            note = split_note(product.binary)[1] if unit.dialect == TRITON else b""
            product = Product.of(self._assembler.compile(replace(unit, dialect=PTX, text=_ptx_text(product))))
            product = replace(product, binary=product.binary + note)
            clock.append(_processor_seconds())
        elif self._artifact == PTX:
            product = replace(product, ptx=_ptx_text(product))
        spans = zip(self._descriptions, pairwise(clock), strict=True)
        seconds = {stage.name: end - start for stage, (start, end) in spans}
        return Artifact(product.binary, measure(product, unit, self.disassemble), Timing(seconds, time.time()))

    def disassemble(self, binary: bytes) -> Listing | str:
        """The opcodes of an artifact, or why they cannot be read."""
        if self._artifact == PTX:
            return "the driver is the assembler, so there is no machine code yet"
        read = getattr(self._assembler or self._front, "disassemble", None)
        listing: Listing | str = read(binary) if read else "this compiler has no disassembler"
        return listing

    def reproduce(self, unit: Unit, recorded: Unit, source: str) -> dict[str, bytes]:
        """For a replay folder: the PTX of `unit`, and the commands that build its copy `recorded` in that folder."""
        ptx, artifact = (str(PurePosixPath(source).with_suffix(f".{suffix}")) for suffix in (PTX, self._artifact))
        files = {}
        if self._has_ptx and unit.dialect != PTX:
            with suppress(Failure):  # which may be the very failure
                files[ptx] = Product.of(self._ptx_stage.compile(unit)).binary.rstrip(b"\0")
        steps = [(self._front, recorded, source, ptx if self._assembler else artifact)]
        steps += [(self._assembler, replace(recorded, dialect=PTX), ptx, artifact)] * bool(self._assembler)
        if all(hasattr(stage, "command") for stage, *_ in steps):
            lines = (shlex.join(stage.command(*arguments)) for stage, *arguments in steps)
            files["commands.sh"] = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        return files

    @cached_property
    def _descriptions(self) -> list[CompilerInfo]:
        return [stage.describe() for stage in (self._front, self._assembler) if stage]

    @cached_property
    def _ptx_stage(self) -> Any:
        name, options = self._recipe
        if options.gives == PTX:
            return self._front
        (stage := _made(name, replace(options, gives=PTX))).describe()
        return stage


@dataclass
class AsWritten:
    """The stage of PTX that goes straight to the driver."""

    options: StageOptions

    def describe(self) -> CompilerInfo:
        return UNKNOWN_DRIVER

    def compile(self, unit: Unit) -> bytes:
        return source_bytes(unit.text)


def _made(name: str, options: StageOptions) -> Any:
    return pkgutil.resolve_name(name)(options)


def _processor_seconds() -> float:
    """Of this process and the programs that it has run. The machine's load moves it far less than the clock's time."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _ptx_text(product: Product) -> str:
    return product.binary.rstrip(b"\0").decode(errors="surrogateescape")
