"""Reads AMD machine code with one of LLVM's disassemblers: libLLVM or llvm-objdump."""

import ctypes
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from ctypes import c_char_p, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lanewise.backends import libraries
from lanewise.backends.formats import amd_code_object, amd_listing
from lanewise.backends.formats.amd_listing import TextAt
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.stages import Listing

_FIX = "install an llvm-objdump or libLLVM at least as new as the compiler, on PATH or in the --toolchain folder"
_LONGEST_INSTRUCTION = 20  # bytes
_TRUE16_RELEASE = 22  # the first LLVM that names the halves of registers by default, on some chips
_PREFIXES = ("", "llvm", "lib/llvm")  # of LLVM, within a toolchain or ROCm
_PROGRAMS = ("clang", "clang-[0-9][0-9]", "llvm-objdump", "llvm-objdump-[0-9][0-9]")
_LINE = re.compile(r"(?m)^\t([a-z].*?)\s*// ([0-9A-F]+):((?: [0-9A-F]{8})+)")


@dataclass(frozen=True)
class Disassembler:
    """A library is the quicker, since it reads only the instructions that are asked for."""

    release: int
    is_library: bool
    path: Path

    def open(self, module: bytes) -> TextAt:
        """Raises Failure if a newer LLVM built the module, since this one might misread it."""
        if (needed := max(map(int, re.findall(rb"clang version (\d+)", module)), default=0)) > self.release:
            versions = f"LLVM {needed}, but the newest disassembler here is {self.path}, of LLVM {self.release}"
            raise Failure(Kind.ERROR, f"the module was built by {versions}; {_FIX}")
        arch = amd_code_object.arch_of(module)
        # Without this, RDNA4's 16-bit instructions are printed without the halves that they select.
        features = "+real-true16" * (self.release >= _TRUE16_RELEASE and arch.startswith(("gfx11", "gfx12")))
        return (_with_library if self.is_library else _with_program)(self.path, module, arch, features)


def newest(toolchain: Path | None) -> Disassembler:
    """Of those in the toolchain, in ROCm, and beside each clang and llvm-objdump on PATH. Raises Unavailable."""
    homes = [*filter(None, [toolchain]), Path(os.environ.get("ROCM_PATH") or "/opt/rocm")]
    programs = (file for folder in os.get_exec_path() for name in _PROGRAMS for file in Path(folder).glob(name))
    prefixes = [
        *(home / each for home in homes for each in _PREFIXES),
        *(file.resolve().parents[1] for file in programs),
    ]
    if not (found := [each for each in map(_under, dict.fromkeys(prefixes)) if each]):
        raise Unavailable(State.NOT_INSTALLED, "the simulator needs LLVM's disassembler, which was not found", _FIX)
    return max(found, key=lambda each: (each.release, each.is_library))


def listing(module: bytes, tools: Path | None) -> Listing | str:
    """Each kernel's opcodes, by the LLVM whose programs are in `tools`, or else the newest."""
    try:
        disassembler = _under(tools.parent) if tools else newest(None)
    except Unavailable:
        return "there is no llvm-objdump or libLLVM; install one"
    if not disassembler:
        return f"there is no llvm-objdump in {tools}; install or build it"
    try:
        text_at = disassembler.open(module)
    except Failure as failure:
        return failure.detail
    return amd_listing.listing(module, text_at)


@cache
def _under(prefix: Path) -> Disassembler | None:
    for file in sorted(prefix.glob("lib/libLLVM*.so*"), reverse=True):
        if (name := re.fullmatch(r"libLLVM(?:-|\.so\.)(\d+)\D.*", file.name)) and file.is_file():
            return Disassembler(int(name[1]), True, file.resolve())
    with suppress(OSError):
        said = subprocess.run([prefix / "bin/llvm-objdump", "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"LLVM version (\d+)", said)) and "amdgcn" in said:
            return Disassembler(int(version[1]), False, prefix / "bin/llvm-objdump")
    return None


def _with_program(path: Path, module: bytes, arch: str, features: str) -> TextAt:
    options = "-d", "--disassemble-zeroes", f"--mcpu={arch}", f"--mattr={features}"
    with tempfile.NamedTemporaryFile(suffix=".hsaco") as file:
        file.write(module)
        file.flush()
        done = subprocess.run([path, *options, file.name], capture_output=True, text=True)
    if done.returncode:
        raise Failure(Kind.ERROR, f"{path} cannot read the module: {' '.join(done.stderr.split())}")
    lines = _LINE.findall(done.stdout)
    return {int(address, 16): (text, 4 * len(words.split())) for text, address, words in lines}.get


def _with_library(path: Path, module: bytes, arch: str, features: str) -> TextAt:
    (start, code), text = amd_code_object.text_section(module), ctypes.create_string_buffer(512)
    library, context = _library(path), _context(path, arch, features)

    def text_at(address: int) -> tuple[str, int] | None:
        piece = code[address - start : address - start + _LONGEST_INSTRUCTION] if address >= start else b""
        size = library.LLVMDisasmInstruction(context, piece, len(piece), address, text, len(text))
        return (text.value.decode().strip(), size) if size else None

    return text_at


@cache
def _library(path: Path) -> ctypes.CDLL:
    library = libraries.load(path, _FIX)
    try:
        for part in ("TargetInfo", "TargetMC", "Disassembler"):
            library[f"LLVMInitializeAMDGPU{part}"]()
    except AttributeError:
        raise Failure(Kind.ERROR, f"{path} was built without the AMDGPU target; {_FIX}") from None
    library.LLVMCreateDisasmCPUFeatures.restype, library.LLVMDisasmInstruction.restype = c_void_p, c_size_t
    library.LLVMDisasmInstruction.argtypes = c_void_p, c_char_p, c_uint64, c_uint64, c_char_p, c_size_t
    return library


@cache
def _context(path: Path, arch: str, features: str) -> int:
    target = b"amdgcn-amd-amdhsa", arch.encode(), features.encode()
    return int(_library(path).LLVMCreateDisasmCPUFeatures(*target, None, 0, None, None))
