"""Builds each kernel once for a device: ahead of time where it can, and so that a bad kernel fails alone."""

import hashlib
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from lanewise.build.batches import Batchable, build_arch, cut, join
from lanewise.build.cache import Busy
from lanewise.build.compilers import CompilerHung
from lanewise.build.includes import included_digest
from lanewise.capabilities import Capabilities
from lanewise.errors import Failure, Kind, State, Unavailable
from lanewise.kernel import Kernel, Source
from lanewise.runtime.interface import Unit

_EMPTY_CPP = 'extern "C" __global__ void empty() {}'
EMPTY = Kernel("empty", cuda=_EMPTY_CPP, hip=_EMPTY_CPP, opencl="kernel void empty() {}")


@dataclass(frozen=True)
class Module:
    name: str
    content: bytes | Unit  # text, where only the driver can build


@dataclass(frozen=True)
class Built:
    source: Source
    module: Module | Failure
    together: tuple[Source, ...]  # all that the module holds


class Compile(Protocol):
    def __call__(self, name: str, unit: Unit, *, wait: bool) -> bytes | Unit: ...


@dataclass
class _Batch:
    kernels: list[Batchable]
    ahead: Future[list[Built]] | None = None


class Builder:
    def __init__(
        self, device: Capabilities, compile_unit: Compile, *, threads: int, options: tuple[str, ...] = ()
    ) -> None:
        """With no `threads`, a batch is built when the first of its kernels is asked for.

        `options` go to the compiler after each kernel's own.
        """
        self.options = options
        self._device = device
        self._compile = compile_unit
        self._pool = ThreadPoolExecutor(threads, "lanewise-build") if threads else None
        self._rendering = threading.Lock()
        self._batches: dict[str, _Batch] = {}
        self._built: dict[str, Built] = {}

    def plan(self, families: Iterable[Iterable[Batchable]], wanted: set[str]) -> None:
        """Cut every family into batches, whatever is wanted, then start on those that hold a wanted name."""
        for family in families:
            for kernels in cut([kernel for kernel in family if not self.knows(kernel)], self._device):
                batch, names = _Batch(kernels), [kernel.name for kernel in kernels]
                self._batches.update(dict.fromkeys(names, batch))
                if self._pool and not wanted.isdisjoint(names):
                    batch.ahead = self._pool.submit(self._build_batch, batch, wait=False)

    def forget(self, kernels: Iterable[Batchable]) -> None:
        """Drop planned kernels, with what was built or is still to be, so that an endless stream of them fits."""
        for kernel in kernels:
            self._built.pop(kernel.name, None)
            if (batch := self._batches.pop(kernel.name, None)) and batch.ahead:
                batch.ahead.cancel()

    def knows(self, kernel: Kernel) -> bool:
        return isinstance(kernel, Batchable) and kernel.name in self._batches

    def build(self, kernel: Kernel, least_archs: Sequence[str | None] = ()) -> Built:
        if self.knows(kernel):
            if kernel.name not in self._built:
                self._built |= {built.source.entry: built for built in self._finish(self._batches[kernel.name])}
            return self._built[kernel.name]
        source = kernel._source(self._device, build_arch(self._device, [kernel._needs.min_arch, *least_archs]))
        if source.key not in self._built:
            (self._built[source.key],) = self._build([source], wait=True)
        return self._built[source.key]

    def rebuild(self, source: Source, options: tuple[str, ...]) -> Built:
        """In a module of its own, with `options` after all the others. Raises Failure."""
        return Built(source, self.build_unit(join([source]).with_options((*self.options, *options))), (source,))

    def build_unit(self, unit: Unit) -> Module:
        """With just the unit's own options. Raises Failure."""
        name = _digest(repr(unit), included_digest(unit.text, unit.options))
        return Module(name, self._compile(name, unit, wait=True))

    def try_options(self) -> None:
        """Once, so that a misspelt option is not reported as thousands of kernels that do not compile."""
        if self.options and isinstance(failure := self.build(EMPTY).module, Failure):
            cause = f"nothing compiles with {' '.join(self.options)}: {failure.detail}"
            raise Unavailable(State.BROKEN, cause, "correct --compiler-option")

    def close(self) -> None:
        self._cancel()
        if self._pool:
            self._pool.shutdown()

    def _cancel(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _finish(self, batch: _Batch) -> list[Built]:
        if batch.ahead and not batch.ahead.cancel():
            try:
                return batch.ahead.result()
            except Busy:
                pass
        return self._build_batch(batch, wait=True)

    def _build_batch(self, batch: _Batch, *, wait: bool) -> list[Built]:
        arch = build_arch(self._device, [batch.kernels[0]._needs.min_arch])
        with self._rendering:  # threads that shared the interpreter would each keep a compiler waiting the longer
            sources = [kernel._source(self._device, arch) for kernel in batch.kernels]
        return self._build(sources, wait=wait)

    def _build(self, sources: list[Source], *, wait: bool) -> list[Built]:
        unit, parts = join(sources).with_options(self.options), [source.key for source in sources]
        if self.options:
            parts += [repr(self.options), included_digest(unit.text, unit.options)]
        name = _digest(*parts)
        module: Module | Failure
        try:
            module = Module(name, self._compile(name, unit, wait=wait))
        except Failure as failure:
            if failure.kind is Kind.COMPILE and len(sources) > 1:
                # Halving would wait out a hung compiler once at each level.
                size = 1 if isinstance(failure, CompilerHung) else -(-len(sources) // 2)
                parts_of = (sources[start : start + size] for start in range(0, len(sources), size))
                return [built for part in parts_of for built in self._build(part, wait=wait)]
            module = failure
        together = tuple(sources)
        return [Built(source, module, together) for source in sources]


def _digest(*parts: str) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
