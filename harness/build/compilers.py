"""A compiler behind its cache, in as many processes as there are threads that call it."""

import queue
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from lanewise.build.chain import Chain
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.stages import Listing, Unit
from lanewise.process.service import BUILD_SECONDS, Service
from lanewise.process.subprocess import was_killed
from lanewise.support.cache import cache_size
from lanewise.support.exhaustion import killed_twice
from lanewise.support.modules import ModuleCache

if TYPE_CHECKING:
    from lanewise.build.options import DeviceOptions

_MOST_STARTED_EARLY = 8


class CompilerHung(Failure):
    """It missed its deadline."""


class CompilerPool:
    def __init__(
        self, factory: str, *arguments: object, setup: "DeviceOptions", info: CompilerInfo | None = None
    ) -> None:
        """Given the compiler's `info`, no process starts until there is something to compile."""
        self._factory = factory
        self._arguments = arguments
        self._surroundings = setup.surroundings
        cap = cache_size() if setup.cache_bytes is None else setup.cache_bytes  # a bad one starts no process
        self._services: list[Service] = []
        self._idle: queue.SimpleQueue[Service] = queue.SimpleQueue()
        self._closed = False
        self.info = info or self._start(max(1, min(setup.own_cores // 2, _MOST_STARTED_EARLY)))
        self._modules = ModuleCache(self.info, cap=cap, here=self._surroundings.folder)

    @classmethod
    def of(cls, chain: Chain, setup: "DeviceOptions") -> "CompilerPool":
        """Raises Unavailable."""
        factory, *arguments = chain.factory
        try:
            return cls(str(factory), *arguments, setup=setup)
        except Unavailable as problem:
            if not (held := chain.others_in_toolchain()):
                raise
            raise type(problem)(
                problem.state, problem.cause, f"for the {held[0]} there, give --compiler {held[0]}"
            ) from None

    def require(self, arch: str) -> None:
        """A compiler that has dropped this chip, or not met it yet, is a fault of the set-up."""
        if self.info.archs and arch not in self.info.archs:
            cause = f"{self.info} builds for {', '.join(self.info.archs)}, but not {arch}"
            raise Unavailable(State.BROKEN, cause, "install a release that does, or name one with --toolchain")

    def compile(self, name: str, unit: Unit, *, wait: bool) -> bytes:
        """The binary of the module `name`. Unless `wait`, raises Busy if another process is at it."""
        return self._modules.obtain(name, unit, lambda: bytes(self._call("compile", unit)), wait=wait)

    def lower(self, unit: Unit) -> Unit:
        lowered: Unit = self._call("lower", unit)
        return lowered

    def disassemble(self, binary: bytes) -> Listing | str:
        listing: Listing | str = self._call("disassemble", binary)
        return listing

    def reproduce(self, unit: Unit, recorded: Unit, source: str) -> dict[str, bytes]:
        files: dict[str, bytes] = self._call("invoke", "reproduce", unit, recorded, source)
        return files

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

    def _call(self, method: str, *arguments: object, again: bool = True) -> Any:
        if self._closed:
            raise InterruptedError
        service = self._take()
        service.compiler = self.info
        try:
            return service.call(method, *arguments, doing=self.info.name, seconds=BUILD_SECONDS)
        except Failure as failure:
            if not was_killed(failure):
                raise as_compile_failure(failure) from None
            if not (again or self._closed):
                raise killed_twice(failure.detail) from None
        finally:
            self._idle.put(service)
        return self._call(method, *arguments, again=False)

    def _take(self) -> Service:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            service = Service(self._factory, *self._arguments, surroundings=self._surroundings)
            self._services.append(service)
            return service


def as_compile_failure(failure: Failure) -> Failure:
    """A compiler that crashes or hangs has failed to compile; `crash` and `timeout` speak of kernels."""
    if failure.kind is Kind.TIMEOUT:
        return CompilerHung(Kind.COMPILE, failure.detail)
    return Failure(Kind.COMPILE, failure.detail) if failure.kind is Kind.CRASH else failure
