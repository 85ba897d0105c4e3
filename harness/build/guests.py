"""Kernels that a device's compiler does not build: Triton's, and what others have compiled already."""

import importlib.util
import re
import threading
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from lanewise.build.chain import PTXAS, Chain, Choice
from lanewise.build.compilers import CompilerPool
from lanewise.build.options import DeviceOptions
from lanewise.model.artifact import Artifact
from lanewise.model.binaries import BINARIES, CUBIN, HSACO
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, MachineFault, Unavailable
from lanewise.model.interface import Backend
from lanewise.model.stages import DRIVER, PTX, Product, Unit
from lanewise.model.triton import TRITON

NO_COMPILER = CompilerInfo("prebuilt", "", "", "", "", default=False)  # of a binary that a test gives
_BY_BACKEND = {"cuda": (TRITON, PTX, CUBIN), "hip": (TRITON, HSACO)}


class Guests:
    """The other chains of one device. Each starts when a kernel first needs it."""

    def __init__(self, backend: Backend, device: Capabilities, setup: DeviceOptions, own: Chain) -> None:
        assert device.compiler
        self._backend, self._device, self._own = backend, device, own
        self._last_stage = device.compiler.last_stage
        self._setup = replace(setup, own_cores=1, compiler_options=())
        self._pools: dict[str, CompilerPool | Failure] = {}
        self._lock = threading.Lock()
        possible = _BY_BACKEND.get(device.backend, ()) if device.backend in device.dialects else ()
        self.dialects = tuple(filter(self._is_offered, possible))

    def chain(self, dialect: str) -> Chain | None:
        """None for a binary. Raises Unavailable."""
        if dialect in BINARIES:
            return None
        assembler = self._own.choice.assembler
        if dialect == TRITON:
            choice = Choice(TRITON, assembler=assembler)
        else:
            choice = Choice(assembler=DRIVER if assembler == DRIVER else self._ptxas_folder(), dialect=PTX)
        return replace(self._setup, choice=choice).chain(self._backend)

    def pool(self, dialect: str) -> CompilerPool | None:
        """None for a binary. Raises Failure."""
        with self._lock:
            if dialect not in (*self._pools, *BINARIES):
                self._pools[dialect] = self._start(dialect)
        if isinstance(pool := self._pools.get(dialect), Failure):
            raise pool.reworded(pool.detail)
        return pool

    def compiler(self, dialect: str) -> CompilerInfo:
        """What has built the kernels of `dialect`."""
        if not isinstance(pool := self._pools.get(dialect), CompilerPool):
            return NO_COMPILER
        by_driver = self._last_stage.name == DRIVER
        return replace(pool.info.assembled_by(self._last_stage) if by_driver else pool.info, default=False)

    def compile(self, name: str, unit: Unit, *, wait: bool) -> Artifact:
        """As `CompilerPool.compile`."""
        if not (pool := self.pool(unit.dialect)):
            from lanewise.build.measure import measure  # only now, since both are slow to import
            from lanewise.support import elf

            elf.require_whole(module := bytes.fromhex(unit.text), f"the {unit.dialect}", Kind.ERROR)
            return Artifact(module, measure(Product(module), unit))
        needed = re.search(r"(?m)^\s*\.version\s+(\d+\.\d+)", unit.text) if unit.dialect == PTX else None
        if needed and pool.info.ptx and Version(needed[1]) > Version(pool.info.ptx):
            cause = f"the kernel is in PTX {needed[1]}, but {pool.info} accepts only up to {pool.info.ptx}"
            raise Failure(Kind.ERROR, f"{cause}; use a newer --assembler")
        return pool.compile(name, unit, wait=wait)

    def started(self) -> list[CompilerPool]:
        return [pool for pool in list(self._pools.values()) if isinstance(pool, CompilerPool)]

    def _is_offered(self, dialect: str) -> bool:
        """A run that names a toolchain or an assembler is a verdict on it, so it takes only what goes through it."""
        toolchain, assembler = self._setup.choice.toolchain, self._setup.choice.assembler
        if dialect == PTX:
            return bool(assembler or not toolchain or self._ptxas_folder())
        if dialect == TRITON:
            found = importlib.util.find_spec(TRITON)
            return not toolchain and bool(found and found.origin)  # a mere folder of that name has no origin
        return not (toolchain or assembler)

    def _ptxas_folder(self) -> Path | None:
        """That of the device's chain or toolchain; None for the installed one."""
        if self._last_stage.name == PTXAS:
            return Path(self._last_stage.path).parent
        toolchain = self._own.choice.toolchain
        return toolchain if toolchain and any(toolchain.rglob(PTXAS)) else None

    def _start(self, dialect: str) -> CompilerPool | Failure:
        try:
            chain = self.chain(dialect)
            assert chain
            return CompilerPool.of(chain, self._setup, self._device.arch)
        except MachineFault:
            raise
        except Unavailable as problem:  # the device's other kernels can still run
            return Failure(Kind.ERROR, f"no {dialect} kernel can be built: {problem}")
