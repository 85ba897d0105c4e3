"""Kernels for Hopper's copy engine: bulk copies and reductions, and tensor maps that change on the device."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.inputs.tiles import View
from lanewise.kernels.reductions import Reduction
from lanewise.kernels.template import Template
from lanewise.model.arguments import Array, InOut, Out
from lanewise.model.capabilities import Needs
from lanewise.model.interface import TensorMap
from lanewise.model.kernel import Opcode
from lanewise.oracles.tiles import Pair

THREADS = 128
BYTES, PIECES = 8192, 8  # of each group in a bulk copy
# From and to. A load's destination can be spelt in two ways.
ROUTES = {
    "load": ("global", "shared::cluster"),
    "load_cta": ("global", "shared::cta"),
    "store": ("shared::cta", "global"),
    "next_group": ("shared::cta", "shared::cluster"),
}
# The values of tensormap.replace's elemtype.
_ELEMENT_TYPES = {"s32": 3, "s64": 5, "f16": 6, "f32": 7, "bf16": 10}
# The fields that each change replaces, and their operands: %1 and %2 are the launch's value, in 32 and in 64 bits.
CHANGES = {
    "global_address": [("global_address", "%2")],
    "columns": [("global_dim", "0, %1")],
    "rows": [("global_dim", "1, %1")],
    "stride": [("global_stride", "0, %2")],
    "box_columns": [("box_dim", "0, %1")],
    "box_rows": [("box_dim", "1, %1")],
    "row_step": [("element_stride", "1, %1")],
    "swizzle": [("swizzle_mode", "3")],
    "fill": [("elemtype", str(_ELEMENT_TYPES["f32"])), ("fill_mode", "1")],
    "rank": [("rank", "0")],
}


def _hopper(template: str, arch: str, ptx: str, opcode: str, shared_bytes: int = 0, **parameters: Any) -> Template:
    needs = Needs(min_arch=arch, sub_group_size=32, ptx=ptx, shared_bytes=shared_bytes)
    return Template(f"memory/{template}", needs, opcode=lambda device: Opcode(opcode), **parameters)


def bulk(route: str, hint: str = "none", reduction: Reduction | None = None) -> Template:
    """A copy or a reduction. `hint` is none, a cache `policy`, or a `prefetch` of the source."""
    from_space, to_space = ROUTES[route]
    return _hopper(
        "bulk",
        "sm_90",
        "8.6" if to_space == "shared::cta" else "8.0",
        r"UBLKRED\..*" if reduction else r"UBLKCP\..*",
        from_space=from_space,
        to_space=to_space,
        hint=hint,
        reduction=str(reduction or ""),
        bytes=BYTES,
        pieces=PIECES,
    )


def reduced_box(reduction: Reduction) -> Pair:
    """That of `tensor_reduce`."""
    return 16, 96 // reduction.type.dtype.itemsize


def tensor_reduce(reduction: Reduction) -> Template:
    """A launch's map has unsigned elements, so for another type the kernel changes it."""
    code = _ELEMENT_TYPES.get(reduction.type.name)
    arch, ptx, replacements = ("sm_90a", "8.3", [("elemtype", str(code))]) if code else ("sm_90", "8.0", [])
    return _hopper(
        "tensor_reduce", arch, ptx, r"UTMAREDG\.2D.*", op=reduction.op, replacements=replacements, bytes=16 * 96
    )


def reduce_tile(device: Device, kernel: Template, view: View, matrix: Array, box: Array) -> Array:
    """The matrix's memory after a launch of `tensor_reduce`."""
    plan = TensorMap(0, matrix.itemsize, view.bounds, view.stride, (len(box), box.shape[1]))
    memory, corner = InOut(view.memory(matrix)), map(np.int32, view.corner)
    return device.launch(kernel, memory, box, _scratch(), plan, *corner, threads=THREADS)[0]


def tensor_replace(change: str, space: str, prefetch: bool = False) -> Template:
    """Loads a box of 32-bit elements, after one of `CHANGES` to a copy of the map in global or shared memory."""
    return _hopper(
        "tensor_replace",
        "sm_90a",
        "8.5" if change == "stride" else "8.3",  # before CUDA 12.5, a stride was given in units of 16 bytes
        r"UTMALDG\..*",
        shared_bytes=1024 + 4096,
        field=change,
        replacements=CHANGES[change],
        space="global" if space == "global" else "shared::cta",
        prefetch=prefetch,
    )


def load_changed(device: Device, kernel: Template, view: View, matrix: Array, box: Pair, shape: Pair) -> Array:
    """Launch `tensor_replace` with a map that is wrong for `view` and `box` in the field that it changes.

    `shape` is that of what lands.
    """
    right = TensorMap(0, 4, view.bounds, view.stride, box)
    (rows, columns), change = view.bounds, kernel.parameters["field"]
    plan, value = {
        "columns": (replace(right, bounds=(rows, columns - 1)), columns),
        "rows": (replace(right, bounds=(rows - 1, columns)), rows),
        "stride": (replace(right, stride=view.stride + 4), 4 * view.stride),
        "box_columns": (replace(right, box=(box[0], box[1] // 2)), box[1]),
        "box_rows": (replace(right, box=(box[0] // 2, box[1])), box[0]),
        "row_step": (right, 2),
    }.get(change, (right, 0))
    memory = np.pad(view.memory(matrix), (0, 4 * rows))  # which the wrong stride stays within
    mapped = ~memory if change == "global_address" else memory
    scalars: list[np.generic] = [np.uint64(value), *map(np.int32, (*view.corner, shape[0] * shape[1]))]
    return device.launch(kernel, mapped, memory, Out(shape, np.uint32), _scratch(), plan, *scalars, threads=THREADS)[0]


def _scratch() -> InOut:
    """Room for a map at a multiple of 128 bytes."""
    return InOut(np.zeros(256, np.uint8))
