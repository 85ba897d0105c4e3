"""Builders that keep a pool of compilers busy, and close it when they are closed."""

from dataclasses import replace

from lanewise.build.builder import Builder, Built, Module
from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.build.toolchains import require_from
from lanewise.model.capabilities import Capabilities
from lanewise.model.kernel import Source
from lanewise.model.stages import Unit

_MOST_COPIES = 16  # each holds a whole runtime


class PoolBuilder(Builder):
    def __init__(self, device: Capabilities, compilers: CompilerPool, setup: DeviceOptions) -> None:
        """Raises Unavailable, with the pool closed, unless it is the compiler that `setup` and `device` call for."""
        super().__init__(
            device,
            self._compile_in_pool,
            threads=setup.build_threads,
            options=setup.compiler_options,
            here=setup.surroundings.folder,
        )
        self._compilers = compilers
        try:
            require_from(setup.choice.toolchain, compilers.info)
            require_from(setup.choice.assembler, compilers.info.last_stage)
            compilers.require(device.arch)
            self.try_options()
        except BaseException:
            self.close()
            raise

    def reproduce(self, unit: Unit, recorded: Unit, source: str) -> dict[str, bytes]:
        return self._compilers.reproduce(unit, recorded, source)

    def close(self) -> None:
        self._ahead.stop(wait=False)
        self._compilers.interrupt()
        super().close()
        self._compilers.close()

    def _compile_in_pool(self, name: str, unit: Unit, *, wait: bool) -> bytes | Unit:
        return self._compilers.compile(name, unit, wait=wait)


class Prebuilder(PoolBuilder):
    """For a driver that is its own compiler. Copies of it build what is expected, and `in_driver` all else.

    The driver that launches never adds to the cache, since a kernel may have damaged it.
    """

    def __init__(self, device: Capabilities, copies: CompilerPool, setup: DeviceOptions, in_driver: Builder) -> None:
        self._in_driver = in_driver
        self._expected: set[str] = set()  # the keys of lone kernels
        super().__init__(device, copies, replace(setup, build_threads=min(setup.build_threads, _MOST_COPIES)))

    def build_unit(self, unit: Unit) -> Module:
        return self._in_driver.build_unit(unit)

    def reproduce(self, unit: Unit, recorded: Unit, source: str) -> dict[str, bytes]:
        return {}

    def _expect_alone(self, source: Source) -> None:
        self._expected.add(source.key)
        super()._expect_alone(source)

    def _obtain_alone(self, source: Source) -> Built:
        in_copies = source.key in self._expected
        return super()._obtain_alone(source) if in_copies else self._in_driver._obtain_alone(source)

    def _compile_in_pool(self, name: str, unit: Unit, *, wait: bool) -> Unit:
        if self._compilers.info.front_ends:
            unit = self._compilers.lower(unit)
        return replace(unit, binary=self._compilers.compile(name, unit, wait=wait))
