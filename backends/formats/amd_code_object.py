"""The kernels in an AMD code object: an ELF file, laid out as LLVM's "User Guide for AMDGPU Backend" says."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from lanewise.model import binaries
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch
from lanewise.support import elf_tables

_ENABLE_WAVEFRONT_SIZE32 = 1 << 10  # of a kernel descriptor's properties


@dataclass(frozen=True)
class CompiledKernel:
    """One kernel's machine code, with the wave size and shared memory that it was built for."""

    address: int
    code: bytes
    sub_group_size: int
    static_shared_bytes: int

    def require_waves_of(self, name: str, device: Capabilities) -> None:
        """A case was gated on the device's wave size, so a kernel built for the other would be misjudged."""
        if self.sub_group_size not in device.sub_group_sizes:
            waves = f"waves of {self.sub_group_size}, but HIP runs {device.arch} with {device.sub_group_sizes[0]}"
            raise Failure(Kind.SUB_GROUP_SIZE, f"{name} was built for {waves}")


def kernels(module: bytes) -> dict[str, CompiledKernel]:
    """By name. Each has a descriptor, NAME.kd, from which the GPU itself takes its wave size and its LDS."""
    if elf_tables.machine(module) != elf_tables.EM_AMDGPU:
        raise Failure(Kind.COMPILE, f"the module is not an AMD code object: it starts with {module[:24]!r}")
    symbols, found = dict(_symbols(module)), {}
    for name, (address, code) in symbols.items():
        if descriptor := symbols.get(f"{name}.kd"):
            static_shared_bytes, properties = struct.unpack_from("<I52xH", descriptor[1])
            lanes = 32 if properties & _ENABLE_WAVEFRONT_SIZE32 else 64
            found[name] = CompiledKernel(address, code, lanes, static_shared_bytes)
    return found


def text_section(module: bytes) -> tuple[int, bytes]:
    """The address and the bytes of all its machine code."""
    return next(((each.address, each.data) for each in elf_tables.sections(module) if each.name == ".text"), (0, b""))


def require_grid_fits(launch: Launch) -> None:
    """A dispatch packet counts threads, not groups, in 32 bits."""
    for axis, groups, threads in zip("xyz", launch.groups, launch.threads, strict=True):
        if groups * threads >= 1 << 32:
            asked = f"{groups} groups of {threads} threads along {axis}"
            raise Failure(
                Kind.LAUNCH, f"{launch.entry} has {asked}, but HIP requires fewer than 2**32 threads along an axis"
            )


def arch_of(module: bytes) -> str:
    """The chip that its metadata names, or nothing."""
    return binaries.amd_arch(module)


def _symbols(module: bytes) -> Iterator[tuple[str, tuple[int, bytes]]]:
    """Each exported name, with its address and its bytes."""
    sections = elf_tables.sections(module)
    for symbol in elf_tables.symbols(sections, elf_tables.SHT_DYNSYM):
        if 0 < symbol.section < len(sections):
            first = symbol.value - sections[symbol.section].address
            yield symbol.name, (symbol.value, sections[symbol.section].data[first : first + symbol.size])
