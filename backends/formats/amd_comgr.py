"""comgr, the library in which hiprtc's compiler lives: which chips it knows, and its disassembler."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, byref, c_char_p, c_size_t, c_uint64, c_void_p

from lanewise.backends.formats.amd_code_object import text_section
from lanewise.backends.formats.amd_listing import TextAt
from lanewise.model.errors import Failure, Kind

_TRIPLE = "amdgcn-amd-amdhsa--"
_Read = CFUNCTYPE(c_uint64, c_uint64, c_void_p, c_uint64, c_void_p)
_Print = CFUNCTYPE(None, c_char_p, c_void_p)
_Annotate = CFUNCTYPE(None, c_uint64, c_void_p)


def archs(comgr: ctypes.CDLL) -> tuple[str, ...]:
    """The chips that this comgr knows, without the generic targets."""
    count, name, names = c_size_t(), c_char_p(), []
    comgr.amd_comgr_get_isa_count(byref(count))
    for index in range(count.value):
        comgr.amd_comgr_get_isa_name(c_size_t(index), byref(name))
        names.append((name.value or b"").decode().removeprefix(_TRIPLE))
    return tuple(name for name in names if "generic" not in name)


@contextmanager
def disassembler(comgr: ctypes.CDLL, arch: str, module: bytes) -> Iterator[TextAt]:
    """Reads the instructions of a code object, one at a time."""
    start, code = text_section(module)

    def read(address: int, target: int, size: int, _: object) -> int:
        piece = code[address - start : address - start + size]
        ctypes.memmove(target, piece, len(piece))
        return len(piece)

    def text_at(address: int) -> tuple[str, int] | None:
        failed = comgr.amd_comgr_disassemble_instruction(info, c_uint64(address), None, byref(size))
        return None if failed else (lines.pop(), size.value)

    lines: list[str] = []
    callbacks = _Read(read), _Print(lambda line, _: lines.append(line.decode())), _Annotate(lambda address, _: None)
    info, size = c_uint64(), c_uint64()
    if comgr.amd_comgr_create_disassembly_info(f"{_TRIPLE}{arch}".encode(), *callbacks, byref(info)):
        raise Failure(Kind.COMPILE, f"comgr has no disassembler for {arch}")
    try:
        yield text_at
    finally:
        comgr.amd_comgr_destroy_disassembly_info(info)
