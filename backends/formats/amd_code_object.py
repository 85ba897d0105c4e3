"""The kernels in an AMD code object: an ELF file, laid out as LLVM's "User Guide for AMDGPU Backend" says."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lanewise.model import binaries
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch

_ELF_64_LITTLE, _EM_AMDGPU = b"\x7fELF\x02\x01", 224
_SHT_DYNSYM = 11
_MATRIX_MODIFIER = re.compile(r" (?:clamp|(?:neg|neg_lo|neg_hi|op_sel|cbsz|abid|blgp):\S+)")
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


class _Section(NamedTuple):
    type: int
    address: int
    offset: int
    size: int
    link: int


def kernels(module: bytes) -> dict[str, CompiledKernel]:
    """By name. Each has a descriptor, NAME.kd, from which the GPU itself takes its wave size and its LDS."""
    if not module.startswith(_ELF_64_LITTLE) or int.from_bytes(module[18:20], "little") != _EM_AMDGPU:
        raise Failure(Kind.COMPILE, f"the module is not an AMD code object: it starts with {module[:24]!r}")
    symbols, found = dict(_symbols(module)), {}
    for name, (address, code) in symbols.items():
        if descriptor := symbols.get(f"{name}.kd"):
            static_shared_bytes, properties = struct.unpack_from("<I52xH", descriptor[1])
            lanes = 32 if properties & _ENABLE_WAVEFRONT_SIZE32 else 64
            found[name] = CompiledKernel(address, code, lanes, static_shared_bytes)
    return found


def require_grid_fits(launch: Launch) -> None:
    """A dispatch packet counts threads, not groups, in 32 bits."""
    for axis, groups, threads in zip("xyz", launch.groups, launch.threads, strict=True):
        if groups * threads >= 1 << 32:
            asked = f"{groups} groups of {threads} threads along {axis}"
            raise Failure(Kind.LAUNCH, f"{launch.entry} has {asked}, but HIP takes fewer than 2**32 threads there")


def arch_of(module: bytes) -> str:
    """The chip that its metadata names, or nothing."""
    return binaries.amd_arch(module)


def opcode(instruction: str) -> str:
    """Of a line of disassembly. A matrix instruction keeps its modifiers, which change what it computes."""
    name = instruction.split()[0]
    return "".join([name, *(_MATRIX_MODIFIER.findall(instruction) if name.startswith(("v_mfma", "v_wmma")) else [])])


def _symbols(module: bytes) -> Iterator[tuple[str, tuple[int, bytes]]]:
    """Each exported name, with the address and the bytes that it stands for."""
    start, step, count = struct.unpack_from("<40xQ10xHH", module)
    sections = [_Section(*struct.unpack_from("<4xI8xQQQI", module, start + step * index)) for index in range(count)]
    for table in (section for section in sections if section.type == _SHT_DYNSYM):
        entries = struct.iter_unpack("<I2xHQQ", module[table.offset : table.offset + table.size])
        for name, home, address, size in entries:
            if 0 < home < count:
                name += sections[table.link].offset
                first = sections[home].offset + address - sections[home].address
                yield module[name : module.index(0, name)].decode(), (address, module[first : first + size])
