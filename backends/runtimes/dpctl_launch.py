"""Launches a kernel through dpctl, which checks no argument and, once a kernel is queued, raises no error."""

import ctypes
import importlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace
from typing import Any

from lanewise.backends.launchers.with_dpctl import POCL
from lanewise.backends.runtimes.placement import between_guard_pages, with_guard_pages
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch, Passed, PendingStruct, Span, as_bytes, is_pointer
from lanewise.support.signature import wrong_count
from lanewise.support.spirv import Entry, Parameter

_SCALARS = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}
_COMPLAINT = re.compile(r"^\[(?:ERR|WARN)\] (.*?) in \S+ at \S+:\d+$", re.MULTILINE | re.DOTALL)
_HOW_TO_ASK = (
    "its source must ask for it: in OpenCL C with __attribute__((intel_reqd_sub_group_size({0}))), and in SYCL with "
    "[[sycl::reqd_sub_group_size({0})]] or a functor's sub_group_size<{0}> property, which a free function may lose"
)


def run(queue: Any, kernel: Any, entry: Entry | None, launch: Launch) -> None:
    """`entry` is what SPIR-V says of the kernel, if it came from any."""
    dpctl = importlib.import_module("dpctl")
    if entry:
        _check_arguments(entry, launch)
    _check_sizes(kernel, launch.sub_group_size and _sub_group_size(queue, kernel, entry), launch)
    takes_shared_memory = launch.shared_bytes and kernel.num_args == len(launch.arguments) + 1
    if kernel.num_args != len(launch.arguments) and not takes_shared_memory:
        raise wrong_count(launch.entry, kernel.num_args, len(launch.arguments))
    extent = [groups * threads for groups, threads in zip(launch.groups, launch.threads, strict=True)]
    with launch.clock.paused(), memoryview(launch.memory) as on_host, ExitStack() as held, complaints() as said:
        # Only a CPU's memory is this process's own, to put guard pages in.
        on_cpu = queue.sycl_device.is_cpu
        spans = launch.segments if on_cpu else [(0, len(on_host))]
        parts = {span: held.enter_context(_allocated(queue, span[1] - span[0], guarded=on_cpu)) for span in spans}
        arguments = [_passed(dpctl, parts, each) for each in launch.arguments]
        if takes_shared_memory:
            arguments.append(dpctl.LocalAccessor("u1", (launch.shared_bytes,)))
        for (start, end), part in parts.items():
            part.copy_from_host(on_host[start:end])
        try:
            with launch.clock.running():
                queue.submit(kernel, arguments, extent[::-1], list(launch.threads[::-1]))  # the fastest dimension last
        except (dpctl.SyclKernelSubmitError, dpctl.SyclKernelInvalidRangeError) as error:
            refusal: Exception | None = error
        else:
            refusal = None
            for (start, end), part in parts.items():
                part.copy_to_host(on_host[start:end])
    if refusal:
        likely = "check its required group size, its local memory and the sizes of its arguments"
        raise Failure(Kind.LAUNCH, "\n".join([f"the runtime refused to launch {launch.entry}; {likely}", *said]))
    if said:  # as when a GPU is lost. The memory may then be just as it went in, which could pass for right.
        raise Failure(Kind.CRASH, f"the runtime failed while {launch.entry} ran: {'; '.join(said)}")


@contextmanager
def complaints() -> Iterator[list[str]]:
    """Afterwards, the exceptions that dpctl caught meanwhile. It only prints them, and a worker's stderr is a file."""
    said: list[str] = []
    os.environ["DPCTL_VERBOSITY"] = "warning"
    start = os.fstat(2).st_size
    try:
        yield said
    finally:
        with suppress(OSError):
            printed = os.pread(2, max(0, os.fstat(2).st_size - start), start)
            said += _COMPLAINT.findall(printed.decode(errors="replace"))


@contextmanager
def _allocated(queue: Any, size: int, *, guarded: bool) -> Iterator[Any]:
    usm = importlib.import_module("dpctl.memory")
    try:
        memory = usm.MemoryUSMDevice(with_guard_pages(size) if guarded else size, alignment=256, queue=queue)
    except usm.USMAllocationError:
        raise Failure(Kind.LAUNCH, f"the device cannot allocate {size} bytes in one piece") from None
    if not guarded:
        yield memory
        return
    allocation = _address(memory)
    with between_guard_pages(allocation, size) as address:
        yield _part_of(memory, address - allocation, size)


def _passed(dpctl: Any, parts: dict[Span, Any], argument: Passed) -> object:
    """To OpenCL and Level Zero, eight bytes of zeros are a null pointer."""
    if isinstance(argument, int):
        return _pointer(parts, argument)
    return _scalar(dpctl, as_bytes(argument, lambda offset: _address(_pointer(parts, offset))))


def _address(memory: Any) -> int:
    return int(memory.__sycl_usm_array_interface__["data"][0])


def _pointer(parts: dict[Span, Any], offset: int) -> Any:
    start, end = next((start, end) for start, end in parts if offset < end)
    return _part_of(parts[start, end], offset - start, end - offset)


def _part_of(memory: Any, offset: int, size: int) -> Any:
    interface = memory.__sycl_usm_array_interface__
    part = interface | {"data": (interface["data"][0] + offset, True), "shape": (size,)}
    return type(memory)(SimpleNamespace(__sycl_usm_array_interface__=part, keeps_alive=memory))


def _scalar(dpctl: Any, value: bytes) -> object:
    if len(value) in _SCALARS:
        return _SCALARS[len(value)].from_buffer_copy(value)
    if not dpctl.RawKernelArg.is_available():
        raise Failure(Kind.LAUNCH, f"this dpctl cannot pass a value of {len(value)} bytes; put it in an array")
    return dpctl.RawKernelArg(value)


def _sub_group_size(queue: Any, kernel: Any, entry: Entry | None) -> int | None:
    """The one that the kernel was built for, if that can be told."""
    # PoCL 7.1 refuses the question, and SYCL then aborts. To the next one it answers with the size of a group.
    if queue.sycl_device.sycl_platform.name == POCL:
        return entry.sub_group_size if entry else None
    return int(kernel.compile_sub_group_size or kernel.max_sub_group_size)


def _check_sizes(kernel: Any, built_for: int | None, launch: Launch) -> None:
    if (size := launch.sub_group_size) and built_for not in (None, size):
        headline = f"{launch.entry} needs sub-group size {size}, but was built for {built_for}"
        raise Failure(Kind.SUB_GROUP_SIZE, f"{headline}\n{_HOW_TO_ASK.format(size)}")
    # On a GPU this can be less than the device's limit, for want of registers. It is 0 if dpctl could not learn it.
    if 0 < (most := kernel.work_group_size) < (threads := math.prod(launch.threads)):
        raise Failure(Kind.LAUNCH, f"{launch.entry} was built for groups of up to {most} threads, not {threads}")


def _check_arguments(entry: Entry, launch: Launch) -> None:
    declared = entry.parameters
    if launch.shared_bytes and declared and declared[-1].kind == "local":
        declared = declared[:-1]
    if any(parameter.kind == "local" for parameter in declared):
        rule = "one pointer to local memory (in SYCL, a work_group_memory), as its last parameter"
        raise Failure(Kind.LAUNCH, f"{launch.entry} may have only {rule}, and shared_bytes= must give its size")
    if len(declared) != len(launch.arguments):
        raise wrong_count(launch.entry, len(declared), len(launch.arguments))
    dtypes = [each.dtype for each in launch.types] or [""] * len(declared)
    for position, (parameter, argument, dtype) in enumerate(zip(declared, launch.arguments, dtypes, strict=True), 1):
        if not _fits(parameter, argument, dtype):
            wanted = f"{parameter.kind} of {parameter.bytes} bytes" if parameter.bytes else parameter.kind
            sort = "Struct" if isinstance(argument, PendingStruct) else "scalar"
            given = "a buffer" if is_pointer(argument) else f"a {sort} of {dtype or f'{len(as_bytes(argument))} bytes'}"
            raise Failure(Kind.LAUNCH, f"argument {position} of {launch.entry} takes one {wanted}, but got {given}")


def _fits(parameter: Parameter, argument: Passed, dtype: str) -> bool:
    """SPIR-V's integers have no sign, and unsigned ones may carry any bits."""
    if is_pointer(argument):
        return parameter.kind == "buffer"
    if parameter.kind == "buffer" or parameter.bytes not in (None, len(as_bytes(argument))):
        return False
    return parameter.kind != "float" or not dtype or dtype.startswith("float")
