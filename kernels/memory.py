"""The kernels of the memory suite: ways into and out of shared memory."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.template import Template
from lanewise.kernels.types import Type
from lanewise.model.arguments import Array, InOut, Out
from lanewise.model.capabilities import Needs
from lanewise.model.interface import TensorMap
from lanewise.model.kernel import C_DIALECTS, Opcode
from lanewise.oracles.tiles import Pair

WARPS = 2
SHARED_ROWS = 48  # of eight 16-bit elements, for each warp
THREADS = 128
# The most shared memory that a group can have on one device or another: NVIDIA's, AMD's, PVC and Intel's CPU runtime.
SHARED_LIMITS_KIB = (48, 64, 96, 99, 128, 163, 227, 256)
_CUDA_STATIC_BYTES = 48 << 10


def _ptx(template: str, arch: str, opcode: str, shared_bytes: int = 0, **parameters: Any) -> Template:
    needs = Needs(min_arch=arch, sub_group_size=32, shared_bytes=shared_bytes)
    return Template(f"memory/{template}", needs, opcode=lambda device: Opcode(opcode), **parameters)


def matrix_move(op: str, count: int, transposed: bool) -> Template:
    """`ldmatrix` or `stmatrix` on `count` matrices of 8x8, with each lane naming one of shared memory's rows."""
    arch, opcode = {"ldmatrix": ("sm_75", "LDSM"), "stmatrix": ("sm_90", "STSM")}[op]
    opcode += r"\.16\.M" + "T" * transposed + "88" + rf"\.{count}" * (count > 1)
    return _ptx("matrix_move", arch, opcode, op=op, count=count, transposed=transposed, rows=SHARED_ROWS, warps=WARPS)


def movmatrix() -> Template:
    """Each warp transposes an 8x8 matrix in its registers."""
    return _ptx("movmatrix", "sm_75", r"MOVM\.16\.MT88")


def cp_async(bytes: int, cache: str, fill: str, wait: str) -> Template:
    """`fill` is none, size (each thread says how many bytes to read) or ignore (whether to read any)."""
    return _ptx("cp_async", "sm_80", r"LDGSTS\..*", bytes=bytes, cache=cache, fill=fill, wait=wait, threads=THREADS)


def block_io(op: str, type: Type, vector: int, space: str, size: int) -> Template:
    """Intel's sub-group block `read` or `write`, in `global` or `shared` memory."""
    features = ["block_io" if space == "global" else "shared_block_io", *["block_io32"] * (size == 32)]
    needs = Needs(sub_group_size=size, features=frozenset(features))
    parameters: dict[str, Any] = {
        "op": op,
        "type": type,
        "vector": vector,
        "space": space,
        "size": size,
        "sub_groups": WARPS,
    }
    return Template("memory/block_io", needs, dialects=("opencl",), **parameters)


def barriers(static_kib: int, dynamic_kib: int, threads: int, size: int) -> Template:
    """Static and then dynamic shared memory make one array, whose halves the threads add to each other in turn."""
    static, dynamic = static_kib << 10, dynamic_kib << 10
    needs = Needs(sub_group_size=size, group_size=threads, shared_bytes=dynamic, static_shared_bytes=static)
    dialects = C_DIALECTS if static <= _CUDA_STATIC_BYTES else ("hip", "opencl")
    words: dict[str, Any] = {"static_words": static // 4, "dynamic_words": dynamic // 4}
    return Template("memory/barriers", needs, cost=2, dialects=dialects, size=size, **words)


class TensorCopy(Template):
    """One `load` or `store` of a box by Hopper's tensor copy engine, which does its own bounds checking."""

    def __init__(self, op: str, type: Type, box: Pair, swizzle: int = 0) -> None:
        elements = box[0] * box[1]
        shared_bytes = 1024 + elements * type.dtype.itemsize + 8
        needs = Needs(min_arch="sm_90", sub_group_size=32, shared_bytes=shared_bytes)
        opcode = Opcode(r"UTMALDG\.2D" if op == "load" else r"UTMASTG\.2D")
        super().__init__("memory/tensor_copy", needs, opcode=lambda device: opcode, op=op, type=type, elements=elements)
        self.box, self._swizzle = box, swizzle

    def load(self, device: Device, view: View, matrix: Array) -> Array:
        """The box, as shared memory holds it."""
        return self._copy(device, view, view.memory(matrix), Out(self.box, matrix.dtype))

    def store(self, device: Device, view: View, matrix: Array, image: Array, width: int | None = None) -> Array:
        """The matrix's memory afterwards. The map may have only the first `width` of its columns."""
        mapped = replace(view, bounds=(view.bounds[0], width or view.bounds[1]))
        return self._copy(device, mapped, InOut(view.memory(matrix)), image)

    def _copy(self, device: Device, view: View, memory: Array | InOut, image: Array | Out) -> Array:
        plan = TensorMap(0, memory.dtype.itemsize, view.bounds, view.stride, self.box, self._swizzle)
        return device.launch(self, memory, image, plan, *map(np.int32, view.corner), threads=THREADS)[0]
