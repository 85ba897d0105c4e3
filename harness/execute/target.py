"""What a device and a target with no device have in common: a chain of compilers, and a builder that uses it."""

from abc import ABC, abstractmethod
from dataclasses import replace

from lanewise.build.builder import Builder, Compile
from lanewise.build.chain import Chain, takes_only_ptx
from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.build.toolchains import require_from
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.interface import Backend
from lanewise.model.stages import DRIVER, PTX


class Target(ABC):
    """Something that kernels are built for."""

    capabilities: Capabilities
    builder: Builder

    def __init__(self, name: str, backend: Backend, setup: DeviceOptions, chain: Chain) -> None:
        self.name, self.backend, self.setup, self.chain = name, backend, setup, chain
        self.compilers: CompilerPool | None = None  # unless a pack or the driver itself serves the builder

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

    def close(self) -> None:
        """End its compilers, even in the middle of a build."""
        if self.compilers:
            self.builder.stop(wait=False)
            self.compilers.interrupt()
            self.builder.stop(wait=True)
            self.compilers.close()

    def _adopt(self, compiler: CompilerInfo, driver: CompilerInfo | None) -> None:
        """`driver` is given where it is the assembler."""
        device = self.capabilities
        if driver:
            compiler = compiler.assembled_by(driver)
            device = replace(device, assembler=f"{DRIVER} ({device.driver})" if driver.version else DRIVER)
        dialects = (PTX,) if takes_only_ptx(compiler) else device.dialects
        self.capabilities = replace(device, compiler=compiler, dialects=dialects)

    def _build_with(self, compilers: CompilerPool, planned: Compile, unplanned: Compile | None = None) -> None:
        """Raises Unavailable, with the pool closed, unless it is the compiler that the run and the chip call for."""
        setup, self.compilers = self.setup, compilers
        options, here, threads = setup.compiler_options, setup.surroundings.folder, setup.build_threads
        self.builder = Builder(self.capabilities, planned, options, here, threads=threads, compile_unexpected=unplanned)
        try:
            require_from(setup.choice.toolchain, compilers.info)
            require_from(setup.choice.assembler, compilers.info.last_stage)
            compilers.require(self.capabilities.arch, self.chain.alternatives)
            self.builder.try_options()
        except BaseException:
            Target.close(self)
            raise
