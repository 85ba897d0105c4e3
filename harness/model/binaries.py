"""What other compilers have made: PTX, cubins and AMD code objects, and which devices can load them."""

import re
import struct

from lanewise.model import architectures
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Failure, Kind
from lanewise.model.stages import PTX

CUBIN, HSACO = "cubin", "hsaco"
BINARIES = (CUBIN, HSACO)
_MACHINES = {190: CUBIN, 224: HSACO}  # EM_CUDA and EM_AMDGPU
_ELF_HEADER = struct.Struct("<4s4xB9xH28xI")  # the magic, the ABI's version, the machine and the flags
_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # an offset, a size, and the length of the target's name, which follows
_HOW_TO_MAKE = {PTX: "nvcc -ptx", CUBIN: "nvcc -cubin", HSACO: "hipcc --genco, with no compression"}


def format_of(module: bytes) -> str | None:
    """PTX, CUBIN or HSACO; None for anything else."""
    if module.startswith(b"\x7fELF"):
        return _MACHINES.get(_ELF_HEADER.unpack_from(module)[2]) if len(module) >= _ELF_HEADER.size else None
    return PTX if _ptx_target(module) and b"\0" not in module.rstrip(b"\0") else None


def amd_arch(module: bytes) -> str:
    """The chip that a code object's metadata names, or nothing."""
    found = re.search(rb"amdhsa\.target..?amdg[\w.]+-amd-amdhsa-\w*-(gfx[0-9a-f]{3,4})", module, re.DOTALL)
    return found[1].decode() if found else ""


def ptx_arch(arch: str, ptx: bytes) -> str:
    """What to assemble `ptx` for on a chip of `arch`: PTX for sm_90a is refused for plain sm_90."""
    target = _ptx_target(ptx)
    return f"{arch}a" if target.endswith("a") and target[3:-1] == arch.partition("_")[2] else arch


def unmet_by(dialect: str, content: bytes, device: Capabilities) -> str | None:
    """The reason to skip on `device`. None too for what is not of its format, which `module_in` refuses."""
    if dialect == HSACO:
        archs = [amd_arch(module) for module in _unbundled(content) if format_of(module) == HSACO]
        return Needs(archs=tuple(archs)).unmet_by(device) if all(archs) else None
    if format_of(content) != dialect:
        return None
    if dialect == PTX:
        return Needs(min_arch=_ptx_target(content)).unmet_by(device)
    _, abi, _, flags = _ELF_HEADER.unpack_from(content)
    built_for, chip = (flags >> 8 if abi > 7 else flags) & 0xFF, architectures.rank(device.arch).number
    fits = built_for // 10 == chip // 10 and built_for <= chip and not device.chip
    return None if fits else f"needs a chip that runs a cubin for sm_{built_for}; the device is {device.target}"


def module_in(content: bytes, dialect: str, arch: str, called: str) -> bytes:
    """What a device of `arch` loads: `content`, or its part of a bundle. Raises Failure."""
    modules = [module for module in _unbundled(content) if format_of(module) == dialect]
    if not modules:
        actual = format_of(content)
        advice = f"pass it as {actual}=" if actual else f"make one with {_HOW_TO_MAKE[dialect]}"
        raise Failure(
            Kind.ERROR, f"{called} is not a valid {dialect} module, because it starts with {content[:16]!r}; {advice}"
        )
    return next((module for module in modules if amd_arch(module) == arch), modules[0])


def _ptx_target(ptx: bytes) -> str:
    found = re.search(rb"(?m)^[^/\n]*\.target\s+(sm_\d+a?)", ptx)
    return found[1].decode() if found else ""


def _unbundled(content: bytes) -> list[bytes]:
    """hipcc gives a bundle, as clang's "Clang Offload Bundler" lays it out, even for one chip."""
    if not content.startswith(_BUNDLE):
        return [content]
    modules, at = [], len(_BUNDLE) + 8
    for _ in range(int.from_bytes(content[len(_BUNDLE) : at], "little")):
        if at + _BUNDLE_ENTRY.size > len(content):
            break
        offset, size, name_size = _BUNDLE_ENTRY.unpack_from(content, at)
        modules.append(content[offset : offset + size])
        at += _BUNDLE_ENTRY.size + name_size
    return modules
