"""What a device and a target with no device have in common: a chain of compilers, and a builder that uses it."""

from abc import ABC, abstractmethod
from dataclasses import replace

from lanewise.build.builder import Builder, Compile
from lanewise.build.chain import Chain, takes_only_ptx
from lanewise.build.compilers import CompilerPool
from lanewise.build.guests import NO_COMPILER, Guests
from lanewise.build.options import DeviceOptions
from lanewise.build.toolchains import require_from
from lanewise.model.artifact import Artifact
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.interface import Backend
from lanewise.model.stages import DRIVER, PTX, Unit
from lanewise.model.triton import TRITON


class Target(ABC):
    """Something that kernels are built for."""

    capabilities: Capabilities
    builder: Builder

    def __init__(self, name: str, backend: Backend, setup: DeviceOptions, chain: Chain) -> None:
        self.name, self.backend, self.setup, self.chain = name, backend, setup, chain
        self.compilers: CompilerPool | None = None  # unless a pack or the driver itself serves the builder
        self._guests: Guests | None = None  # likewise

    @property
    def compiler_settings(self) -> list[str]:
        """The options, and the names of the variables, by which its compiler is not as it was released."""
        compiler = self.capabilities.compiler
        named = (name for stage in (compiler.parts if compiler else ()) for name in stage.variables)
        variables = [name for name in dict.fromkeys(named) if name not in self.backend.target_variables]
        return [*self.builder.options, *variables]

    @abstractmethod
    def open_baseline(self) -> "Target":
        """The same, without those settings. Raises Unavailable."""

    def guest_compiler(self, dialect: str) -> CompilerInfo | None:
        """What has built the kernels of `dialect`, unless that is the device's own compiler."""
        if dialect not in self.capabilities.guest_dialects:
            return None
        if self.setup.pack:
            return self.setup.pack.guests[dialect] or NO_COMPILER
        assert self._guests
        return self._guests.compiler(dialect)

    def chain_of(self, dialect: str) -> Chain | None:
        """None for a binary that a test gives."""
        return self._guests.chain(dialect) if self._guests and dialect in self._guests.dialects else self.chain

    def compilers_of(self, dialect: str) -> CompilerPool | None:
        """As `compilers`. Raises Failure."""
        return self._guests.pool(dialect) if self._guests and dialect in self._guests.dialects else self.compilers

    def close(self) -> None:
        """End its compilers, even in the middle of a build."""
        if self.compilers:
            self.builder.stop(wait=False)
            for pool in self._pools():
                pool.interrupt()
            self.builder.stop(wait=True)
            for pool in self._pools():
                pool.close()

    def _pools(self) -> list[CompilerPool]:
        return [*filter(None, [self.compilers]), *(self._guests.started() if self._guests else ())]

    def _adopt(self, compiler: CompilerInfo, driver: CompilerInfo | None) -> None:
        """`driver` is given where it is the assembler."""
        device = self.capabilities
        if driver:
            compiler = compiler.assembled_by(driver)
            device = replace(device, assembler=f"{DRIVER} ({device.driver})" if driver.version else DRIVER)
        dialects = (PTX,) if takes_only_ptx(compiler) else (TRITON,) if compiler.name == TRITON else device.dialects
        self.capabilities = device = replace(device, compiler=compiler, dialects=dialects)
        self._guests = None if self.setup.pack else Guests(self.backend, device, self.setup, self.chain)
        guests = self.setup.pack.guests if self.setup.pack else self._guests.dialects if self._guests else ()
        self.capabilities = replace(device, guest_dialects=tuple(guests))

    def _build_with(self, compilers: CompilerPool, planned: Compile, unplanned: Compile | None = None) -> None:
        """Raises Unavailable, with the pool closed, unless it is the compiler that the run and the chip call for."""
        setup, self.compilers = self.setup, compilers
        options, here, threads = setup.compiler_options, setup.surroundings.folder, setup.build_threads
        planned = self._or_guest(planned)
        self.builder = Builder(self.capabilities, planned, options, here, threads=threads, compile_unexpected=unplanned)
        try:
            require_from(setup.choice.toolchain, compilers.info)
            require_from(setup.choice.assembler, compilers.info.last_stage)
            compilers.require(self.capabilities.arch, self.chain.alternatives)
            self.builder.try_options()
        except BaseException:
            Target.close(self)
            raise

    def _or_guest(self, own: Compile) -> Compile:
        guests = self._guests

        def compile_unit(name: str, unit: Unit, *, wait: bool) -> Artifact:
            return (guests.compile if guests and unit.dialect in guests.dialects else own)(name, unit, wait=wait)

        return compile_unit
