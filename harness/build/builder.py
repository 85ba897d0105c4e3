"""Builds each kernel once for a device: ahead of time where it can, and so that a bad kernel fails alone."""

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from lanewise.build.ahead import Ahead
from lanewise.build.batches import Batchable, build_arch, cut, join
from lanewise.build.compilers import CompilerHung
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.kernel import Kernel, Source
from lanewise.model.stages import PTX, Unit
from lanewise.support.cache import Busy
from lanewise.support.includes import included_digest, may_include_own, require_unshadowed
from lanewise.support.locations import located

_EMPTY_CPP = 'extern "C" __global__ void empty() {}'
EMPTY = Kernel("empty", cuda=_EMPTY_CPP, hip=_EMPTY_CPP, opencl="kernel void empty() {}")
EMPTY._sources[PTX] = ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n"
EMPTY._dialects += (PTX,)
_KEPT = 64  # batches and lone kernels. One that is wanted again after so many others comes from the cache.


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


@dataclass(eq=False)
class _Batch:
    kernels: list[Batchable]


_Builds = dict[str, Built]  # by entry
_Job = Callable[..., _Builds]  # which takes `wait`


class Builder:
    def __init__(
        self,
        device: Capabilities,
        compile_unit: Compile,
        *,
        threads: int,
        options: tuple[str, ...] = (),
        here: Path = Path(),
    ) -> None:
        """With no `threads`, a batch is built when the first of its kernels is asked for.

        `options` go to the compiler after each kernel's own. It runs in the folder `here`, wherever a test goes.
        """
        self.options = options
        self.here = here
        self._device = device
        self._compile = compile_unit
        self._ahead = Ahead[_Builds](threads)
        self._rendering = threading.Lock()
        self._batches: dict[str, _Batch] = {}
        self._recent: OrderedDict[Hashable, _Builds] = OrderedDict()  # by batch, or by a lone kernel's module

    def plan(self, family: Iterable[Batchable]) -> None:
        """Cut these kernels into batches, but for those that have one."""
        for kernels in cut([kernel for kernel in family if not self.knows(kernel)], self._device):
            self._batches.update(dict.fromkeys((kernel.name for kernel in kernels), _Batch(kernels)))

    def expect(self, kernel: Kernel, least_archs: Sequence[str | None] = ()) -> None:
        """Build it, or its whole batch, ahead. Kernels should be named in the order in which they will be asked for."""
        if self.knows(kernel):
            batch = self._batches[kernel.name]
            self._queue(batch, partial(self._build_batch, batch))
            return
        try:
            source = self._source_of(kernel, least_archs)
        except Exception:  # a fixture may yet write its file; if not, the test that launches it will say
            return
        # A header could change between being hashed and being compiled.
        if not (source.included or may_include_own(source.body, (*source.options, *self.options))):
            self._expect_alone(source)

    def prepare(self, family: Sequence[Batchable]) -> None:
        """Plan these kernels, and expect them all."""
        self.plan(family)
        for kernel in filter(self.knows, family):
            self.expect(kernel)

    def forget(self, kernels: Iterable[Batchable]) -> None:
        """Drop planned kernels, with what was built or is still to be, so that an endless stream of them fits."""
        for kernel in kernels:
            if batch := self._batches.pop(kernel.name, None):
                self._recent.pop(batch, None)
                self._ahead.claim(batch)

    def knows(self, kernel: Kernel) -> bool:
        return isinstance(kernel, Batchable) and kernel.name in self._batches

    def build(self, kernel: Kernel, least_archs: Sequence[str | None] = ()) -> Built:
        if self.knows(kernel):
            batch = self._batches[kernel.name]
            return self._obtain(batch, partial(self._build_batch, batch))[kernel.name]
        source = self._source_of(kernel, least_archs)
        built = self._obtain_alone(source)
        # Kernels of one text share a build, wherever each was written.
        module = located(built.module, source, self.here) if isinstance(built.module, Failure) else built.module
        return replace(built, source=source, module=module)

    def rebuild(self, source: Source, options: tuple[str, ...]) -> Built:
        """In a module of its own, with `options` after all the others. Raises Failure."""
        try:
            return Built(source, self.build_unit(join([source]).with_options((*self.options, *options))), (source,))
        except Failure as failure:
            raise located(failure, source, self.here) from None

    def build_unit(self, unit: Unit) -> Module:
        """With just the unit's own options. Raises Failure."""
        name = _digest(repr(unit), included_digest(unit.dialect, unit.text, unit.options, self.here))
        return Module(name, self._compile(name, unit, wait=True))

    def reproduce(self, unit: Unit, recorded: Unit, source: str) -> dict[str, bytes]:
        """As `Stages.reproduce`, where there are stages."""
        return {}

    def try_options(self) -> None:
        """Once, so that a misspelt option is not reported as thousands of kernels that do not compile."""
        if self.options and isinstance(failure := self.build(EMPTY).module, Failure):
            cause = f"nothing compiles with {' '.join(self.options)}: {failure.detail}"
            raise Unavailable(State.BROKEN, cause, "correct --compiler-option")

    def close(self) -> None:
        self._ahead.stop(wait=True)

    def _source_of(self, kernel: Kernel, least_archs: Sequence[str | None]) -> Source:
        source = kernel._source(self._device, build_arch(self._device, [kernel._needs.min_arch, *least_archs]))
        if isinstance(kernel, Batchable):
            return source
        options = (*source.options, *self.options)
        if source.file:
            require_unshadowed(source.file, source.body, options, self.here)
        return replace(source, included=included_digest(source.dialect, source.body, options, self.here))

    def _expect_alone(self, source: Source) -> None:
        self._queue(self._module_for([source])[0], partial(self._build_alone, source))

    def _obtain_alone(self, source: Source) -> Built:
        return self._obtain(self._module_for([source])[0], partial(self._build_alone, source))[source.entry]

    def _queue(self, key: Hashable, job: _Job) -> None:
        if key not in self._recent:
            self._ahead.add(key, partial(job, wait=False))

    def _obtain(self, key: Hashable, job: _Job) -> _Builds:
        if key not in self._recent:
            self._recent[key] = self._finish(key, job)
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]

    def _finish(self, key: Hashable, job: _Job) -> _Builds:
        if begun := self._ahead.claim(key):
            with suppress(Busy):
                return begun.result()
        return job(wait=True)

    def _build_batch(self, batch: _Batch, *, wait: bool) -> _Builds:
        with self._rendering:  # threads that shared the interpreter would each keep a compiler waiting the longer
            sources = [self._source_of(kernel, ()) for kernel in batch.kernels]
        return {built.source.entry: built for built in self._build(sources, wait=wait)}

    def _build_alone(self, source: Source, *, wait: bool) -> _Builds:
        return {source.entry: self._build([source], wait=wait)[0]}

    def _module_for(self, sources: list[Source]) -> tuple[str, Unit]:
        """Its name covers all that the compiler will read."""
        unit = join(sources).with_options(self.options)
        included = included_digest(unit.dialect, unit.text, unit.options, self.here)
        return _digest(*(source.key for source in sources), repr(self.options), included), unit

    def _build(self, sources: list[Source], *, wait: bool) -> list[Built]:
        name, unit = self._module_for(sources)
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
