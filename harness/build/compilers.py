"""A compiler behind its cache, in as many processes as there are threads that call it."""

import queue
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lanewise.build.chain import Chain
from lanewise.model.artifact import Artifact, KernelFacts, Timing
from lanewise.model.binaries import BINARIES
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Killed, Kind, State, Unavailable, UnknownArchitecture
from lanewise.model.interface import Interpreter
from lanewise.model.stages import Unit
from lanewise.process.service import Service
from lanewise.support.cache import cache_size
from lanewise.support.exhaustion import killed_twice
from lanewise.support.hashes import file_sha256, sha256_of
from lanewise.support.modules import ModuleCache

if TYPE_CHECKING:
    from lanewise.build.options import DeviceOptions

_MOST_STARTED_EARLY = 8
_CACHED = msgspec.msgpack.Decoder(tuple[bytes, dict[str, KernelFacts], Timing])
# glibc would hand the heap back after each build, and the next would fault it in again.
_KEEPS_ITS_HEAP = Interpreter(variables={"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)})


class CompilerHung(Failure):
    """It missed its deadline."""


class CompilerPool:
    """Processes that each hold one compiler."""

    def __init__(
        self, factory: str, *arguments: object, setup: "DeviceOptions", info: CompilerInfo | None = None
    ) -> None:
        """Given the compiler's `info`, no process starts until there is something to compile."""
        self._new = partial(Service, factory, *arguments, surroundings=setup.surroundings, interpreter=_KEEPS_ITS_HEAP)
        cap = cache_size() if setup.cache_bytes is None else setup.cache_bytes  # a bad one starts no process
        self._services: list[Service] = []
        self._idle: queue.SimpleQueue[Service] = queue.SimpleQueue()
        self._closed, self._seconds = False, setup.build_seconds
        self.info = info or self._start(max(1, min(setup.own_cores // 2, _MOST_STARTED_EARLY)))
        self._modules = ModuleCache(self.info, cap=cap, here=setup.surroundings.folder)

    @classmethod
    def of(cls, chain: Chain, setup: "DeviceOptions", arch: str = "") -> "CompilerPool":
        """`arch` is for a compiler that `needs_arch`. Raises Unavailable."""
        factory, *arguments = chain.factory(arch if chain.compiler.needs_arch else "")
        try:
            return cls(str(factory), *arguments, setup=setup)
        except Unavailable as problem:
            if held := chain.others_in_toolchain():
                fix = f"to use the {held[0]} in that folder, pass --compiler {held[0]}"
            elif problem.state is State.NOT_INSTALLED and chain.default and chain.gives in BINARIES:
                fix = f"{problem.fix}; to run only Triton kernels, pass --compiler triton"
            else:
                raise
            raise type(problem)(problem.state, problem.cause, fix) from None

    def require(self, arch: str, others: Sequence[str]) -> None:
        """A compiler that has dropped this chip, or not met it yet, is a fault of the set-up. The `others` may do."""
        if self.info.archs and arch not in self.info.archs:
            cause = f"{self.info} builds for {', '.join(self.info.archs)}, but not {arch}"
            fix = "install a release that does, or choose it with --toolchain"
            if others:
                fix = f"try {' or '.join(f'--compiler {other}' for other in others)}; or {fix}"
            raise UnknownArchitecture(State.BROKEN, cause, fix)

    def compile(self, name: str, unit: Unit, *, wait: bool) -> Artifact:
        """The module `name`. Unless `wait`, raises Busy if another process is at it."""

        def build() -> bytes:
            started, made = time.monotonic(), self.call("compile", unit)
            made = made if isinstance(made, Artifact) else Artifact(bytes(made), timing=timed(self.info.name, started))
            return msgspec.msgpack.encode((made.content, made.facts, made.timing))

        stored = self._modules.obtain(sha256_of(name, _measuring_code()), unit, build, wait=wait)
        return Artifact(*_CACHED.decode(stored))

    def prebuild(self, name: str, unit: Unit, *, wait: bool) -> Artifact:
        """As `compile`, where the pool holds copies of a driver that is its own compiler."""
        unit = self.call("lower", unit) if self.info.front_ends else unit
        made = self.compile(name, unit, wait=wait)
        assert isinstance(made.content, bytes)
        return replace(made, content=replace(unit, binary=made.content))

    def interrupt(self) -> None:
        self._closed = True
        for service in self._services:
            service.kill_nowait()

    def close(self) -> None:
        for service in self._services:
            service.stop()

    def _start(self, count: int) -> CompilerInfo:
        """Several, while the device opens: the first cases would overtake compilers that started only on demand."""
        services = [self._take() for _ in range(count)]
        try:
            with ThreadPoolExecutor(count) as starters:
                starts = [starters.submit(service.start) for service in services]
            info: CompilerInfo = starts[0].result()
        except BaseException:
            self.close()
            raise
        for service in services:
            if service.compiler != info:  # it starts again when it is needed, and any fault is reported then
                service.stop()
            self._idle.put(service)
        return info

    def call(self, method: str, *arguments: object, again: bool = True) -> Any:
        """A method of `Stages`, in whichever process is idle."""
        if self._closed:
            raise InterruptedError
        service = self._take()
        service.compiler = self.info
        try:
            with as_compile_failure():
                return service.call(method, *arguments, doing=self.info.name, seconds=self._seconds)
        except Killed as killed:
            if not (again or self._closed):
                raise killed_twice(killed.detail) from None
        finally:
            self._idle.put(service)
        return self.call(method, *arguments, again=False)

    def _take(self) -> Service:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            self._services.append(service := self._new())
            return service


def timed(stage: str, started: float) -> Timing:
    """For a compiler inside a driver, which has worked since `started` by the monotonic clock."""
    return Timing({stage: time.monotonic() - started}, time.time())


@cache
def _measuring_code() -> list[str]:
    """The cache keeps what these files have read from a module, so it must not outlive them."""
    here = Path(__file__).parent
    own = (here / name for name in ("measure.py", "costs.py", "covers.py", "../support/elf_tables.py"))
    return [file_sha256(file) for file in (*own, *sorted(here.with_name("isa").glob("*.py")))]


@contextmanager
def as_compile_failure() -> Iterator[None]:
    """A compiler that crashes or hangs has failed to compile; `crash` and `timeout` speak of kernels."""
    try:
        yield
    except Failure as failure:
        if failure.kind not in (Kind.CRASH, Kind.TIMEOUT):
            raise
        raise (CompilerHung if failure.kind is Kind.TIMEOUT else type(failure))(Kind.COMPILE, failure.detail) from None
