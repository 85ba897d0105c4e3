"""Reads a SPIR-V module: whether it is whole, and each kernel's parameters, sub-group size and instructions."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import Unit

_MAGIC, _HEADER_WORDS = 0x07230203, 5
_ENTRY_POINT, _EXECUTION_MODE, _FUNCTION, _PARAMETER, _FUNCTION_END, _CALL = 15, 16, 54, 55, 56, 57
_INTEGER, _FLOAT, _POINTERS = 21, 22, (32, 4417)
_KERNEL_MODEL, _SUB_GROUP_SIZE_MODE = 6, 35
_BY_STORAGE_CLASS = {4: "local", 7: "value"}  # a struct is passed as a pointer to the function's own copy
# The instructions that a case may ask for.
_NAMES = {
    4457: "OpCooperativeMatrixLoadKHR",
    4458: "OpCooperativeMatrixStoreKHR",
    4459: "OpCooperativeMatrixMulAddKHR",
    6193: "OpCooperativeMatrixLoadCheckedINTEL",
    6194: "OpCooperativeMatrixStoreCheckedINTEL",
    6195: "OpCooperativeMatrixConstructCheckedINTEL",
    6239: "OpCooperativeMatrixLoadOffsetINTEL",
    6240: "OpCooperativeMatrixStoreOffsetINTEL",
    6449: "OpCooperativeMatrixPrefetchINTEL",
    224: "OpControlBarrier",
}


class Parameter(NamedTuple):
    """What a kernel takes in one place of its argument list."""

    kind: str  # buffer, local, integer, float, or value for any other that is passed whole
    bytes: int | None = None


@dataclass(frozen=True)
class Entry:
    """One kernel of a module."""

    symbol: str
    parameters: tuple[Parameter, ...]
    sub_group_size: int | None  # that it requires
    instructions: frozenset[str]  # with those of the functions that it calls


def entries(module: bytes) -> list[Entry]:
    """Raises Failure unless it is a whole module. It is not validated: that is the compiler's work."""
    try:
        return list(_entries(list(_instructions(module))))
    except (ValueError, LookupError) as error:
        cause = error if isinstance(error, _Unreadable) else "an instruction lacks operands, or names nothing"
        raise Failure(Kind.COMPILE, f"the SPIR-V cannot be read: {cause}") from None


def entry_called(name: str, among: Sequence[Entry]) -> Entry:
    """SYCL names a kernel after its free function, or after its functor's type or its name type, mangled."""
    ours = re.escape(name)
    marked = f"__sycl_kernel_{name}"
    for pattern in (ours, marked, rf"_Z\w*{len(marked)}{marked}\w+", rf"_ZTS(\w*\D)?{len(name)}{ours}(I\w+E)?E?"):
        if found := [entry for entry in among if re.fullmatch(pattern, entry.symbol)]:
            if len(found) > 1:
                raise Failure(Kind.LAUNCH, f"several kernels are called {name}: {_listed(found)}; use the full name")
            return found[0]
    raise Failure(Kind.LAUNCH, f"the SPIR-V has no kernel called {name}; it has {_listed(among)}")


def module_of(unit: Unit) -> bytes:
    """The SPIR-V that a unit holds as hexadecimal text."""
    return bytes.fromhex(unit.text)


def holding(module: bytes, unit: Unit) -> Unit:
    """What is left to do of `unit`, once a front end has made `module` of it."""
    options = tuple(filter(is_for_the_device, unit.options))
    return replace(unit, dialect="spirv", text=module.hex("\n", -32), options=options)


def is_for_the_device(option: str) -> bool:
    """Whether an option is for the compiler that takes SPIR-V on to machine code."""
    return option.startswith(("-cl-", "-ze-")) and not option.startswith("-cl-std")


class _Unreadable(ValueError):
    pass


def _instructions(module: bytes) -> Iterator[tuple[int, Sequence[int]]]:
    if not module.startswith(struct.pack("<I", _MAGIC)):
        start = f"it begins with {module[:8]!r}" if module else "it is empty"
        raise _Unreadable(f"{start}, where a little-endian binary module has the magic number {_MAGIC:#010x}")
    words = struct.unpack_from(f"<{len(module) // 4}I", module)
    at, opcode, has_kernels = _HEADER_WORDS, None, False
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        if not length:
            raise _Unreadable(f"the instruction at byte {4 * at} has no length")
        yield opcode, words[at + 1 : at + length]
        has_kernels |= opcode == _ENTRY_POINT
        at += length
    if 4 * at != len(module) or (has_kernels and opcode != _FUNCTION_END):
        raise _Unreadable(f"it is cut short, at {len(module)} bytes")


def _entries(instructions: Sequence[tuple[int, Sequence[int]]]) -> Iterator[Entry]:
    symbols: list[tuple[int, str]] = []
    sizes: dict[int, int] = {}
    types: dict[int, Parameter] = {}
    bodies: dict[int, list[tuple[int, Sequence[int]]]] = defaultdict(list)
    function = 0
    for opcode, operands in instructions:
        if opcode == _ENTRY_POINT:
            if operands[0] != _KERNEL_MODEL:
                raise _Unreadable("it contains a shader, as for Vulkan, and not an OpenCL or SYCL kernel")
            spelt = struct.pack(f"<{len(operands) - 2}I", *operands[2:])
            symbols.append((operands[1], spelt.partition(b"\0")[0].decode()))
        elif opcode == _EXECUTION_MODE and operands[1] == _SUB_GROUP_SIZE_MODE:
            sizes[operands[0]] = operands[2]
        elif opcode in (_INTEGER, _FLOAT):
            types[operands[0]] = Parameter("integer" if opcode == _INTEGER else "float", operands[1] // 8)
        elif opcode in _POINTERS:
            types[operands[0]] = Parameter(_BY_STORAGE_CLASS.get(operands[1], "buffer"))
        elif opcode == _FUNCTION:
            function = operands[1]
        bodies[function].append((opcode, operands))
    for function, symbol in symbols:
        reached = [function]
        for caller in reached:
            reached += {operands[2] for opcode, operands in bodies[caller] if opcode == _CALL} - set(reached)
        declared = [operands[0] for opcode, operands in bodies[function] if opcode == _PARAMETER]
        yield Entry(
            symbol,
            tuple(types.get(type, Parameter("value")) for type in declared),
            sizes.get(function),
            frozenset(_NAMES[opcode] for each in reached for opcode, _ in bodies[each] if opcode in _NAMES),
        )


def _listed(among: Sequence[Entry]) -> str:
    return ", ".join(entry.symbol for entry in among) or "none"
