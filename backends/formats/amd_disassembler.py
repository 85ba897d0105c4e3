"""Finds the newest of LLVM's disassemblers, and reads AMD machine code with it."""

import ctypes
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from ctypes import c_char_p, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.formats import llvm_objdump
from lanewise.model.errors import Failure, Kind, State, Unavailable

TextAt = Callable[[int], tuple[str, int] | None]  # from an address to its instruction and that one's bytes
_FIX = "install llvm-objdump or libLLVM, as new as the compiler, and put it on PATH or in the --toolchain"
_LONGEST_INSTRUCTION = 20  # bytes
_PREFIXES = ("", "llvm", "lib/llvm")  # of LLVM, within a toolchain or ROCm


@dataclass(frozen=True)
class Disassembler:
    """A libLLVM or an llvm-objdump."""

    release: int
    is_library: bool
    path: Path

    def open(self, module: bytes, image: bytes, arch: str) -> TextAt:
        """`image` is the module as it lies in memory. An older LLVM may misread a newer one's code, and is refused."""
        if (needed := _compiler_release(module)) > self.release:
            versions = f"LLVM {needed}, but the newest disassembler here is {self.path}, of LLVM {self.release}"
            raise Failure(Kind.ERROR, f"the module was built by {versions}; {_FIX}")
        if not self.is_library:
            return llvm_objdump.lines(module, self.path).get
        library, text = _library(self.path), ctypes.create_string_buffer(512)
        context = _context(self.path, arch)

        def text_at(address: int) -> tuple[str, int] | None:
            code = image[address : address + _LONGEST_INSTRUCTION] if address >= 0 else b""
            size = library.LLVMDisasmInstruction(context, code, len(code), address, text, len(text))
            return (text.value.decode().strip(), size) if size else None

        return text_at


def newest(toolchain: Path | None) -> Disassembler:
    """Of those in the toolchain, in ROCm, and beside each clang and llvm-objdump on PATH. Raises Unavailable."""
    homes = [*filter(None, [toolchain]), Path(os.environ.get("ROCM_PATH") or "/opt/rocm")]
    prefixes = [home / prefix for home in homes for prefix in _PREFIXES]
    for folder in map(Path, os.get_exec_path()):
        programs = (
            file
            for name in ("clang", "llvm-objdump")
            for end in ("", "-[0-9][0-9]")
            for file in folder.glob(name + end)
        )
        prefixes += (program.resolve().parent.parent for program in programs)
    found = [each for prefix in dict.fromkeys(prefixes) for each in _under(prefix)]
    if not found:
        raise Unavailable(State.NOT_INSTALLED, "the simulator needs LLVM's disassembler, and found none", _FIX)
    return max(found, key=lambda each: (each.release, each.is_library))


def _under(prefix: Path) -> Iterator[Disassembler]:
    """A library is quicker, since it reads only the instructions that are reached."""
    named = ((re.fullmatch(r"libLLVM(?:-|\.so\.)(\d+)\D.*", file.name), file) for file in prefix.glob("lib/libLLVM*"))
    if found := [Disassembler(int(name[1]), True, file.resolve()) for name, file in named if name and file.is_file()]:
        yield from found
        return
    with suppress(OSError):
        said = subprocess.run([prefix / "bin/llvm-objdump", "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"LLVM version (\d+)", said)) and "amdgcn" in said:
            yield Disassembler(int(version[1]), False, prefix / "bin/llvm-objdump")


def _compiler_release(module: bytes) -> int:
    """As the module's comment gives it."""
    return max(map(int, re.findall(rb"clang version (\d+)", module)), default=0)


@cache
def _library(path: Path) -> ctypes.CDLL:
    library = libraries.load(path, _FIX)
    try:
        for part in ("TargetInfo", "TargetMC", "Disassembler"):
            library[f"LLVMInitializeAMDGPU{part}"]()
    except AttributeError:
        raise Unavailable(State.BROKEN, f"{path} was built without the AMDGPU target", _FIX) from None
    library.LLVMCreateDisasmCPU.restype, library.LLVMDisasmInstruction.restype = c_void_p, c_size_t
    library.LLVMDisasmInstruction.argtypes = c_void_p, c_char_p, c_uint64, c_uint64, c_char_p, c_size_t
    return library


@cache
def _context(path: Path, arch: str) -> int:
    return int(_library(path).LLVMCreateDisasmCPU(b"amdgcn-amd-amdhsa", arch.encode(), None, 0, None, None))
