"""Which stages take a source to an artifact that a device loads."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import State, Unavailable, WrongCompiler
from lanewise.model.interface import Backend
from lanewise.model.stages import DRIVER, PTX, Compiler, StageOptions
from lanewise.support.registry import compilers, require_importable

PTXAS = "ptxas"  # the name of the one assembler that is a stage of its own
_DRIVER_ALONE = Compiler(DRIVER, "lanewise.build.stages:AsWritten", ((PTX, PTX),))


@dataclass(frozen=True)
class Choice:
    """What --compiler, --toolchain and --assembler come to. None is for the default."""

    compiler: str | None = None
    toolchain: Path | None = None
    assembler: Path | str | None = None  # a folder, or DRIVER
    dialect: str | None = None  # PTX, for sources that need only an assembler


@dataclass(frozen=True)
class Chain:
    """A compiler, and the assembler that follows it if it gives PTX."""

    compiler: Compiler
    choice: Choice
    default: bool  # whether the device would use this compiler unasked
    gives: str | None = None  # what the compiler itself gives; None for one inside the driver

    @property
    def assembler(self) -> Compiler | None:
        """A stage of its own, unless the compiler or the driver assembles."""
        return compilers()[PTXAS] if self.gives == PTX and not self.ends_in_driver else None

    @property
    def ends_in_driver(self) -> bool:
        """Whether the artifact is PTX, for the driver to assemble."""
        return self.choice.assembler == DRIVER

    @property
    def assembler_off(self) -> tuple[str, ...]:
        """The options that turn off the assembler's optimiser alone, be it a stage or a part of the compiler."""
        if self.compiler.name == PTXAS:
            return self.compiler.optimiser_off
        assembles = _gives(self.compiler, PTX) and self.gives in (PTX, *_assembled()) and not self.ends_in_driver
        return compilers()[PTXAS].optimiser_off if assembles else ()

    @property
    def optimiser_off(self) -> tuple[str, ...]:
        """Those that turn off every optimiser."""
        return tuple(dict.fromkeys((*self.compiler.optimiser_off, *self.assembler_off)))

    def factory(self, arch: str) -> tuple[object, ...]:
        """What makes its stages in a child process, with the arguments."""
        assert self.gives
        folder = self.choice.assembler if isinstance(self.choice.assembler, Path) else None
        first = self.compiler.stage, StageOptions(self.choice.toolchain, self.gives, folder, arch)
        second = (self.assembler.stage, StageOptions(folder, _assembled()[0])) if self.assembler else None
        return "lanewise.build.stages:Stages", first, second, self.default, bool(self.assembler_off)

    @property
    def alternatives(self) -> list[str]:
        """The other compilers that could do the same translation."""
        own = set(self.compiler.translates)
        return [name for name, other in compilers().items() if name != self.compiler.name and own & {*other.translates}]

    def others_in_toolchain(self) -> list[str]:
        """The compilers in the toolchain's folder that a user who named none may have meant."""
        folder = self.choice.toolchain
        return list(_held_by(folder, self.compiler)) if folder and not self.choice.compiler else []


def takes_only_ptx(compiler: CompilerInfo) -> bool:
    """Whether its chain is an assembler alone."""
    return compiler.name in (PTXAS, DRIVER)


def chain_for(backend: Backend, choice: Choice, target: Capabilities | None = None) -> Chain:
    """For a device of `backend`, or to build for its `target` with no device. Raises Unavailable."""
    if choice.dialect == PTX:
        if PTX not in backend.loads:
            raise Unavailable(State.NO_DEVICE, f"{backend.name} devices take no PTX", "name an NVIDIA device or target")
        if choice.assembler == DRIVER:
            return Chain(_DRIVER_ALONE, choice, default=False, gives=PTX)
        folder = choice.assembler if isinstance(choice.assembler, Path) else choice.toolchain
        return Chain(compilers()[PTXAS], Choice(PTXAS, folder, dialect=PTX), default=False, gives=_assembled()[0])
    able = {each.name: each for each in (backend.compiler, *compilers().values()) if serves(each, backend, target)}
    default = next(iter(able))
    if (name := choice.compiler or default) not in able:
        require_importable(name)
        cause = f"{name} cannot build for {backend.name}" if name in compilers() else f"there is no compiler {name!r}"
        raise WrongCompiler(
            State.NOT_INSTALLED, cause, f"choose from those that build for {backend.name}: {', '.join(able)}"
        )
    compiler = able[name]
    if choice.assembler:
        if not (PTX in backend.loads and _gives(compiler, PTX)):
            cause = f"{name} makes no PTX for {backend.name}, so it would ignore the assembler"
            raise Unavailable(State.BROKEN, cause, "leave --assembler out, or name an NVIDIA device")
        return Chain(compiler, choice, name == default, PTX)
    products = [gives for _, gives in compiler.translates if gives in backend.loads or not backend.loads]
    return Chain(compiler, choice, name == default, next(iter(products), None))


def serves(compiler: Compiler, backend: Backend, target: Capabilities | None = None) -> bool:
    """Whether it builds for the devices of `backend`, or for its `target` with no device."""
    if backend.loads:
        return any(gives in backend.loads for takes, gives in compiler.translates if takes != PTX)
    if target:  # whose driver builds from source, so another compiler stands in for it
        return any(takes in target.dialects for takes, _ in compiler.translates)
    return compiler is backend.compiler


def _gives(compiler: Compiler, product: str) -> bool:
    return any(gives == product for _, gives in compiler.translates)


def _assembled() -> list[str]:
    return [gives for _, gives in compilers()[PTXAS].translates]


def _held_by(folder: Path, tested: Compiler) -> Iterator[str]:
    """The compilers of the same dialects that lie near the top of `folder`, or in a wheel under it."""
    dialects = {takes for takes, _ in tested.translates}
    for other in compilers().values():
        if other.file and other is not tested and any(takes in dialects for takes, _ in other.translates):
            places = ("", "bin/", "*/bin/", "*/*/bin/", "lib/*/site-packages/*/*/bin/")
            if tested.file and any(any(folder.glob(place + other.file)) for place in places):
                yield other.name
