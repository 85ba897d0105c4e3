"""What the `device` fixture gives a test."""

import gc
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from lanewise.build.builder import Built, Module
from lanewise.build.user_batches import without_suffixes
from lanewise.execute import triton_launch
from lanewise.execute.accuracy import SimulatedLaunch, SimulatedLaunches
from lanewise.execute.arena import GUARD_BYTES, WIDE_GUARD_BYTES, Arena
from lanewise.execute.compare import nothing_written
from lanewise.execute.outputs import LARGEST_RECORDED, TALLY, Call, Geometry, Returned, origin
from lanewise.execute.session import DeviceSession
from lanewise.execute.thread_order import Order, OrderedLaunches
from lanewise.execute.used import Used
from lanewise.model import vendors
from lanewise.model.arguments import Argument, Array
from lanewise.model.binaries import BINARIES
from lanewise.model.binding import Bound, bind
from lanewise.model.capabilities import Needs
from lanewise.model.errors import Failure, Kind
from lanewise.model.grid import Grid
from lanewise.model.interface import Launch
from lanewise.model.kernel import Kernel
from lanewise.model.names import base_name
from lanewise.model.triton import TRITON, LaunchNote
from lanewise.process.memory_limit import room_for
from lanewise.results.records import Execution
from lanewise.support.locations import located
from lanewise.support.signature import check_signature
from lanewise.support.symbols import declares


class Skipped(BaseException):
    """The device lacks something that a kernel needs. Like pytest's own, a test's `except Exception` lets it by."""


class NotExecuted(BaseException):
    """A dry run has accepted a launch. That ends the case, since there are no outputs for it to go on with."""


def raise_skipped(reason: str) -> NoReturn:
    """Skip a case outside pytest."""
    raise Skipped(reason)


class Device:
    """The device that a test launches kernels on.

    A test receives a `Device` from the `device` fixture. Do not create one yourself: the class is public only for type
    annotations.
    """

    def __init__(
        self,
        session: DeviceSession,
        needs: Sequence[Needs],
        *,
        built_in: bool,
        alone_with: tuple[str, ...] | None = None,
        skip: Callable[[str], NoReturn] = raise_skipped,
        order: Order = Order.USUAL,
        may_batch: bool = False,
    ) -> None:
        """Triage gives `alone_with`: each kernel is then built by itself, with those options too."""
        self._session = session
        self._ordered = OrderedLaunches(session, order)
        self._capabilities = session.capabilities
        self._least_archs = [need.min_arch for need in needs]
        self._built_in = built_in
        self._skip = skip
        self._lacks: str | None = None  # the capability for want of which a launch skipped
        self._vendors = vendors.ANY  # those that might have run that launch
        self._alone_with = alone_with
        self._last_call: Call | None = None
        self._tally = TALLY.get(None)
        self._may_batch = may_batch and alone_with is None
        self._batched = False
        self._in_user_batch = False
        self._attempts = 0
        self._launches = 0
        self._imitated: set[str] = set()
        self._dialects: list[str] = []  # of each launch's kernel
        self._used = Used()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    @property
    def name(self) -> str:
        """The name of the device, as `--device` accepts it, such as `"cuda"` or `"sycl:cpu"`."""
        return self._session.name

    @property
    def target(self) -> str:
        """The back end and the architecture, such as `"cuda/sm_90"`."""
        return self._capabilities.target

    @property
    def sub_group_sizes(self) -> tuple[int, ...]:
        """The sub-group sizes that the device offers, such as `(32,)`."""
        return self._capabilities.sub_group_sizes

    @property
    def shared_bytes(self) -> int:
        """The largest amount of shared memory that one group can use, in bytes."""
        return self._capabilities.shared_bytes

    @property
    def _execution(self) -> Execution:
        """How the case's kernels ran, given that any was built."""
        if not self._launches or self._capabilities.dry_run:
            return Execution.COMPILED
        if self._capabilities.emulated or self._imitated:
            return Execution.EMULATED
        return Execution.SIMULATED if self._capabilities.simulated else Execution.NATIVE

    def launch(
        self,
        kernel: Kernel,
        *arguments: Argument,
        groups: int | Sequence[int] = 1,
        threads: int | Sequence[int] | None = None,
        shared_bytes: int | None = None,
        cluster: int | Sequence[int] | None = None,
        cooperative: bool = False,
    ) -> tuple[Array, ...]:
        """Compile a kernel, run it and return its outputs.

        The test is skipped if the device lacks something that the kernel or the launch requires.

        Parameters
        ----------
        kernel : Kernel
            The kernel to run.
        *arguments : array, NumPy scalar, Out, InOut, Pointer, Struct or None
            The kernel's arguments, in order. For an array, the kernel receives a pointer to a read-only copy in C
            order. A NumPy scalar is passed by value, and `None` is a null pointer. Arrays of other libraries, such as
            PyTorch, JAX and CuPy, are accepted through DLPack and are never changed.
        groups : int or tuple of int, default 1
            The number of groups. A tuple has up to three dimensions, with x first. For Triton, this is the grid.
        threads : int or tuple of int
            The number of threads in each group, written as for `groups`. It is required for every kernel except a
            Triton kernel, for which Triton chooses it.
        shared_bytes : int, optional
            The size of the dynamic shared memory for this launch. The default is the kernel's `shared_bytes`.
        cluster : int or tuple of int, optional
            The number of groups in each cluster, written as for `groups`. It must divide `groups`. A cluster of more
            than one group requires the feature `cluster`, which NVIDIA GPUs have from `sm_90`.
        cooperative : bool, default False
            Whether all groups run at the same time, so that they can wait for each other. This requires the feature
            `cooperative`, which Intel's devices lack. If the groups do not all fit on the device, the case fails as
            `launch`. numba-cuda launches a kernel cooperatively only if the kernel uses `cuda.cg`.

        Returns
        -------
        tuple of ndarray
            The contents of each `Out` and `InOut`, in the order of their first appearance in `arguments`. A single
            output is also returned in a tuple, so write `(y,) = device.launch(...)`.

        Raises
        ------
        AssertionError
            If the kernel does not compile, does not match the arguments, crashes, times out or writes outside its
            outputs. It is also raised if the launch has an `Out` and the kernel writes nothing at all. For a kernel
            that is meant to write nothing, pass an `InOut` in place of each `Out`.
        TypeError
            If an argument is a Python number. Its width is not known, so pass a NumPy scalar such as `np.int32(n)`.

        Notes
        -----
        Each buffer is aligned to 256 bytes. A launch needs four copies of its buffers, so together they can use a
        quarter of the machine's memory, or of the memory limit of the run's cgroup.
        """
        __tracebackhide__ = True
        if not isinstance(kernel, Kernel):
            raise TypeError(f"the first argument of launch must be a Kernel, not {type(kernel).__name__}")
        shared_bytes = kernel._needs.shared_bytes if shared_bytes is None else shared_bytes
        grid = Grid.of(groups, 1 if threads is None else threads, shared_bytes, cluster, cooperative=cooperative)
        bound, device = bind(arguments), self._capabilities
        if reason := kernel._unmet_by(device) or grid.needs.unmet_by(device) or bound.unmet_by(device):
            self._vendors = kernel._vendors() & vendors.meeting(grid.needs)
            self._skip_if(reason)
        if threads is None and kernel._dialect(device) != TRITON:
            raise TypeError(f"launch needs threads= for {kernel.name}; only a Triton kernel can leave it out")
        if kernel._lacks_signature(device):
            kernel = kernel._with_signature(triton_launch.signature_of(bound))
        if self._built_in and not self._session.builder.knows(kernel):
            raise Failure(Kind.ERROR, f"{kernel.name} was not known at collection, as built-in kernels must be")

        built = self._session.builder.build(kernel, self._least_archs, may_batch=self._may_batch)
        if self._alone_with is not None:
            built = self._session.builder.rebuild(built.source, self._alone_with)
        self._last_call = call = Call(built, bound)
        self._dialects.append(built.source.dialect)
        self._used.add(built)
        self._batched |= len(built.together) > 1
        self._in_user_batch |= built.written is not None
        self._attempts += not isinstance(built.module, Failure) or built.module.kind is Kind.COMPILE
        if isinstance(module := built.module, Failure):
            raise module.reworded(module.detail)
        self._imitated.update(built.source.imitated)
        if built.source.dialect == TRITON and isinstance(module.content, bytes):
            note = LaunchNote.of(module.content)
            grid, bound = triton_launch.fitted(kernel, note, grid, bound, has_threads=threads is not None)
            self._skip_if(grid.needs.unmet_by(device))
            call.arguments = bound

        arena = Arena(bound, GUARD_BYTES if self._session.backend.guard_pages(device) else WIDE_GUARD_BYTES)
        if arena.size > LARGEST_RECORDED:
            gc.collect()  # pytest's record of an earlier failure is a cycle, which holds that test's arrays
        with room_for(arena.size), _by_its_name(built):
            launch = Launch(
                built.symbol,
                grid.groups,
                grid.threads,
                grid.shared_bytes,
                kernel._needs.sub_group_size,
                arena.arguments,
                arena.memory,
                arena.segments,
                dimensions=grid.dimensions,
                buffers=arena.spans,
                cluster=grid.cluster if "cluster" in device.features else None,
                cooperative=grid.cooperative,
            )
            memory = self._launch(call, module, arena, launch)
            if device.simulated:
                self._keep_simulated(memory, module, launch, arena)
        only_size = device.sub_group_sizes[0] if len(device.sub_group_sizes) == 1 else None
        memory.geometry = Geometry(math.prod(grid.groups), math.prod(grid.threads), launch.sub_group_size or only_size)
        return arena.outputs(memory)

    def _skip_if(self, reason: str | None) -> None:
        __tracebackhide__ = True  # so that pytest names the test's own line
        if reason:
            self._lacks = reason
            self._skip(reason)

    def _launch(self, call: Call, module: Module, arena: Arena, launch: Launch) -> Returned:
        source, aliased = call.built.written or call.built.source, call.built.source.aliased
        # From SPIR-V, the driver reads the declaration itself.
        if self._session.chain.compiler.needs_types or source.dialect in ("sycl", "spirv"):
            launch = replace(launch, types=call.arguments.types)
        elif source.dialect not in (TRITON, *BINARIES) and (not aliased or declares(source.body, source.entry)):
            check_signature(base_name(source.entry), source.body, call.arguments.values, launch.shared_bytes)
        if arena.size > LARGEST_RECORDED:  # no replay folder will read them
            call.arguments, call.too_large = Bound(), True
        else:
            call.launch, call.span_of = launch, arena.span_of
        self._session.specialise(module, launch)
        self._launches += 1
        if self._capabilities.dry_run:
            self._session.launch(module, launch)
            raise NotExecuted
        try:
            memory = Returned(self._run(module, launch, arena))
        except Failure as failure:
            if self._session.backend.sanitizes_modules:  # whose reports name lines of the text
                failure.detail = located(failure, source, self._session.setup.surroundings.folder).detail
            raise
        finally:
            if call.launch and self._ordered.last_was_opposite:
                call.launch = replace(launch, opposite_order=True)
        memory.call, memory.tally = call, self._tally
        memory.relaunch = lambda: self._run(module, replace(launch, memory=arena.with_poison_flipped()), arena)
        unchanged = arena.poisoned_elements and not arena.wrote_anything(arena.memory, memory)
        # It may have written the poison's own bytes.
        if unchanged and not arena.wrote_anything(arena.with_poison_flipped(), memory.relaunched):
            raise nothing_written(source.entry, arena.poisoned_elements)
        call.after = None if call.too_large else bytearray(memory)
        return memory

    def _keep_simulated(self, memory: Returned, module: Module, launch: Launch, arena: Arena) -> None:
        """So that a comparison that fails can ask which outputs are known exactly."""
        origins = (origin(buffer.array) for buffer in arena.span_of if buffer.array is not None)
        session = self._session
        memory.simulated = SimulatedLaunch(
            arena.memory,
            memory.call.after or bytearray(memory),
            arena.output_spans,
            # It has just met its deadline, and must not miss it now for the machine's load.
            lambda bias: session.launch(module, replace(launch, bias=bias), seconds=4 * session.launch_seconds),
            {each.simulated.number for each in origins if each is not None and each.simulated},
        )
        if tally := self._tally:
            tally.simulated = tally.simulated or SimulatedLaunches()
            tally.simulated.add(memory.simulated)

    def _run(self, module: Module, launch: Launch, arena: Arena) -> bytearray:
        memory = self._ordered.launch(module, launch)
        try:
            arena.check_guards(memory)
        except Failure:
            self._session.restart_driver()
            raise
        return memory


@contextmanager
def _by_its_name(built: Built) -> Iterator[None]:
    """A driver knows a C++ kernel only by its symbol, but a failure calls it as the test does."""
    try:
        yield
    except Failure as failure:
        if built.source.dialect != TRITON:
            failure.detail = failure.detail.replace(built.symbol, built.source.entry)
        if built.written:
            failure.detail = without_suffixes(failure.detail)
        raise
