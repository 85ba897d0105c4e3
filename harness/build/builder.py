"""Builds each kernel once for a device: ahead of time where it can, and so that a bad kernel fails alone."""

import os
import threading
from collections import ChainMap, OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from lanewise.build.ahead import Ahead
from lanewise.build.batches import Batch, Batchable, build_arch, cut, join
from lanewise.build.compilers import CompilerHung
from lanewise.build.lookup import build_named
from lanewise.build.modules import Built, Module
from lanewise.build.user_batches import UserBatch, grouped
from lanewise.model import names
from lanewise.model.artifact import Artifact
from lanewise.model.capabilities import Capabilities
from lanewise.model.empty import EMPTY
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.kernel import Kernel, Source
from lanewise.model.stages import PTX, Unit
from lanewise.support.cache import Busy
from lanewise.support.hashes import sha256_of
from lanewise.support.includes import included_digest, included_files, includes_any, may_include_own, require_unshadowed
from lanewise.support.locations import located

__all__ = ["Builder", "Built", "Compile", "Module", "Wanted", "usable_cores"]

_KEPT = 64  # batches and lone kernels. One that is wanted again after so many others comes from the cache.


class Compile(Protocol):
    """Makes a module's content. Unless `wait`, raises Busy if another process is at it."""

    def __call__(self, name: str, unit: Unit, *, wait: bool) -> Artifact: ...


Wanted = tuple[Kernel, Sequence[str | None]]  # with the least architectures that its test requires
_Builds = dict[str, Built]  # by entry
_Job = Callable[..., _Builds]  # which takes `wait`


class Builder:
    """From kernels to modules, for one device."""

    def __init__(
        self,
        device: Capabilities,
        compile_unit: Compile,
        options: tuple[str, ...] = (),
        here: Path = Path(),
        *,
        threads: int = 0,
        compile_unexpected: Compile | None = None,
    ) -> None:
        """With no `threads`, a batch is built when the first of its kernels is asked for.

        `options` go to the compiler after each kernel's own. It runs in the folder `here`, wherever a test goes.
        """
        self.options, self.here, self._device = options, here, device
        self._compile, self._compile_unexpected = compile_unit, compile_unexpected or compile_unit
        self._ahead = Ahead[_Builds](threads)
        self.stop = self._ahead.stop
        self._rendering = threading.Lock()
        self._batches: dict[str, Batch] = {}
        self._user_batches: dict[str, UserBatch] = {}  # by the key of each source
        self._unchanging: dict[Hashable, Source] = {}  # of expected kernels that read no file
        self._expected: set[str] = set()  # the keys of users' sources
        self._recent: OrderedDict[Hashable, _Builds] = OrderedDict()  # by batch, or by a lone kernel's key

    def plan(self, family: Iterable[Batchable]) -> None:
        """Cut these kernels into batches, but for those that have one."""
        self._batches |= cut([kernel for kernel in family if not self.knows(kernel)], self._device)

    def expect(self, kernel: Kernel) -> None:
        """Build a planned kernel's batch ahead. Kernels should be named in the order in which they will be wanted."""
        self._queue(*self._job_for(kernel))

    def expect_users(self, kernels: Sequence[Wanted], *, may_batch: bool, share: float = 1) -> None:
        """Build these ahead, in their order. They are that `share` of a run's kernels.

        Batches serve only a caller of `build` that gives `may_batch` too.
        """
        count = round(len(dict(kernels)) / share) if may_batch and self._ahead.takes_jobs else 1
        for group in grouped(self._new_sources(kernels), count, self.options, emulated=self._device.emulated):
            if isinstance(group, Source):
                self._queue(*self._job_alone(group))
            else:
                self._user_batches |= {source.key: group for source in group.sources}
                self._queue(group, partial(self._build_user_batch, group))

    def _new_sources(self, kernels: Iterable[Wanted]) -> Iterator[Source]:
        for kernel, least_archs in kernels:
            if (kernel, *least_archs) in self._unchanging or self.knows(kernel):
                continue
            try:
                if kernel._lacks_signature(self._device):
                    continue
                source = self._source_of(kernel, least_archs)
            except Exception:  # a fixture may yet write its file; if not, the test that launches it will say
                continue
            # A header could change between being hashed and being compiled.
            if source.included or may_include_own(source.body, (*source.options, *self.options)):
                continue
            if source.origin and source.origin.line and not includes_any(source.body, ()):
                self._unchanging[kernel, *least_archs] = source
            if source.key not in self._expected:
                self._expected.add(source.key)
                yield source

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

    @property
    def has_user_batches(self) -> bool:
        return bool(self._user_batches)

    def knows(self, kernel: Kernel) -> bool:
        """Whether it is in a batch."""
        return isinstance(kernel, Batchable) and kernel.name in self._batches

    def build(self, kernel: Kernel, least_archs: Sequence[str | None] = (), *, may_batch: bool = False) -> Built:
        """A failure to compile is in the result, and is not raised.

        With `may_batch`, a user's kernel may come from a batch. The caller must then judge any failure again without.
        """
        if self.knows(kernel):
            return self._obtain(*self._job_for(kernel))[kernel.name]
        source = self._unchanging.get((kernel, *least_archs)) or self._source_of(kernel, least_archs)
        batch = self._user_batches.get(source.key) if may_batch else None
        if batch and (batched := self._obtain(batch, partial(self._build_user_batch, batch)).get(source.key)):
            return batched
        built = self._obtain(*self._job_alone(source))[source.entry]
        # Kernels of one text share a build, wherever each was written.
        module = located(built.module, source, self.here) if isinstance(built.module, Failure) else built.module
        return replace(built, source=replace(source, aliased=built.source.aliased), module=module)

    def rebuild(self, source: Source, options: tuple[str, ...]) -> Built:
        """In a module of its own, with `options` after all the others. Raises Failure."""
        try:
            unit = join([source]).with_options((*self.options_for(source.dialect), *options))
            return Built(source, self.build_unit(unit), (source,))
        except Failure as failure:
            raise located(failure, source, self.here) from None

    def build_unit(self, unit: Unit) -> Module:
        """With just the unit's own options. Raises Failure."""
        name = sha256_of(repr(unit), included_digest(unit.dialect, unit.text, unit.options, self.here))
        return Module.of(name, self._compile_unexpected(name, unit, wait=True))

    def options_for(self, dialect: str) -> tuple[str, ...]:
        """The run's options are meant for the device's own chain, whose assembler takes PTX too."""
        return () if dialect != PTX and dialect in self._device.guest_dialects else self.options

    def try_options(self) -> None:
        """Once, so that a misspelt option is not reported as thousands of kernels that do not compile."""
        if self.options and isinstance(failure := self.build(EMPTY).module, Failure):
            cause = f"nothing compiles with {' '.join(self.options)}: {failure.detail}"
            raise Unavailable(State.BROKEN, cause, "correct --compiler-option")

    def _source_of(self, kernel: Kernel, least_archs: Sequence[str | None]) -> Source:
        source = kernel._source(self._device, build_arch(self._device, [kernel._needs.min_arch, *least_archs]))
        if isinstance(kernel, Batchable):
            needs_alias = source.dialect in names.CPP_DIALECTS and not names.is_plain(source.entry)
            return replace(source, aliased=True) if needs_alias else source
        options = (*source.options, *self.options_for(source.dialect))
        if source.file:
            require_unshadowed(source.file, source.body, options, self.here)
        return replace(source, included=included_digest(source.dialect, source.body, options, self.here))

    def _job_for(self, kernel: Kernel) -> tuple[Hashable, _Job]:
        return (batch := self._batches[kernel.name]), partial(self._build_batch, batch)

    def _job_alone(self, source: Source) -> tuple[Hashable, _Job]:
        compile_unit = self._compile if source.key in self._expected else self._compile_unexpected
        return source.key, partial(self._build_alone, source, compile_unit)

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

    def _build_batch(self, batch: Batch, *, wait: bool) -> _Builds:
        with self._rendering:  # threads that shared the interpreter would each keep a compiler waiting the longer
            sources = [self._source_of(kernel, ()) for kernel in batch.kernels]
        return self._build(sources, self._compile, wait=wait)

    def _build_user_batch(self, batch: UserBatch, *, wait: bool) -> _Builds:
        """By key. A kernel that it leaves out is built alone, so that every error is about the user's own text."""
        with self._rendering:
            together = tuple(batch.isolated(mangles=not self._device.emulated))
        builds = {}
        if isinstance(module := self._module(join(together), together, self._compile, wait=wait), Module):
            for written, source in zip(batch.sources, together, strict=False):
                if not module.lacks(source):
                    builds[written.key] = Built(source, module, together, written)
        for source in batch.sources:
            if source.key not in builds:
                self._queue(*self._job_alone(source))
        return builds

    def _build_alone(self, source: Source, compile_unit: Compile, *, wait: bool) -> _Builds:
        def build(unit: Unit) -> Module | Failure:
            return self._module(unit, [source], compile_unit, wait=wait)

        def headers() -> list[str]:
            files = included_files(source.dialect, source.body, (*source.options, *self.options), self.here) or {}
            return [content.decode(errors="replace") for content in files.values()]

        if source.body in EMPTY._sources.values():  # which surely has its kernel
            return self._build([source], compile_unit, wait=wait)
        source, module = build_named(source, build, headers, mangles=not self._device.emulated)
        return {source.entry: Built(source, module, (source,))}

    def _build(self, sources: list[Source], compile_unit: Compile, *, wait: bool) -> _Builds:
        module = self._module(join(sources), sources, compile_unit, wait=wait)
        if isinstance(module, Failure) and module.kind is Kind.COMPILE and len(sources) > 1:
            # Halving would wait out a hung compiler once at each level.
            size = 1 if isinstance(module, CompilerHung) else -(-len(sources) // 2)
            parts = (sources[start : start + size] for start in range(0, len(sources), size))
            return dict(ChainMap(*(self._build(part, compile_unit, wait=wait) for part in parts)))
        together = tuple(sources)
        return {source.entry: Built(source, module, together) for source in sources}

    def _module(self, unit: Unit, sources: Sequence[Source], compile_unit: Compile, *, wait: bool) -> Module | Failure:
        unit = unit.with_options(options := self.options_for(unit.dialect))
        # The name covers all that the compiler will read. A user's kernel has had its headers scanned already.
        included = sources[0].included or included_digest(unit.dialect, unit.text, unit.options, self.here)
        name = sha256_of([source.key for source in sources], options, included, len(unit.text), unit.entries)
        try:
            return Module.of(name, compile_unit(name, unit, wait=wait))
        except Failure as failure:
            return failure


def usable_cores() -> int:
    """Those that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
