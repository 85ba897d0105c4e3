"""comgr, the library in which hiprtc's compiler lives: which chips it knows, and its disassembler."""

import ctypes
from ctypes import CFUNCTYPE, byref, c_char_p, c_size_t, c_uint64, c_void_p

from lanewise.backends.formats.amd_code_object import opcode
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


def opcodes(comgr: ctypes.CDLL, arch: str, code: bytes) -> frozenset[str]:
    """The distinct instruction names in a kernel's machine code."""
    return frozenset(map(opcode, _instructions(comgr, arch, code)))


def _instructions(comgr: ctypes.CDLL, arch: str, code: bytes) -> list[str]:
    def read(start: int, target: int, size: int, _: object) -> int:
        piece = code[start : start + size]
        ctypes.memmove(target, piece, len(piece))
        return len(piece)

    lines: list[str] = []
    callbacks = _Read(read), _Print(lambda line, _: lines.append(line.decode())), _Annotate(lambda address, _: None)
    disassembler, size, at = c_uint64(), c_uint64(), 0
    if comgr.amd_comgr_create_disassembly_info(f"{_TRIPLE}{arch}".encode(), *callbacks, byref(disassembler)):
        raise Failure(Kind.COMPILE, f"comgr has no disassembler for {arch}")
    try:
        while at < len(code):
            if comgr.amd_comgr_disassemble_instruction(disassembler, c_uint64(at), None, byref(size)):
                raise Failure(
                    Kind.COMPILE, f"{code[at : at + 8].hex()} in the machine code is no instruction of {arch}"
                )
            at += size.value
    finally:
        comgr.amd_comgr_destroy_disassembly_info(disassembler)
    return lines
