"""Kernels over Triton's `dot`, reductions and scans. Each program works on one matrix of a batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.build.batches import BATCH_COST
from lanewise.execute.device import Device
from lanewise.kernels.atoms.amd import RDNA3
from lanewise.kernels.atoms.fma import fma
from lanewise.kernels.inputs.matrices import KINDS, Operands, Problem
from lanewise.kernels.mma import chip
from lanewise.kernels.template import Template
from lanewise.kernels.types import E4M3, E4M3FNUZ, F32, S8, S32, TF32, Type
from lanewise.model import triton
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Source

PROGRAMS = 2
# By back end. Triton is for sm_80 and later, and only some chips multiply each type.
_ANY = {"cuda": Needs(min_arch="sm_80"), "hip": Needs()}
_DOT_NEEDS = {
    TF32: _ANY | {"hip": Needs(archs=("gfx942",))},
    E4M3: {"cuda": Needs(min_arch="sm_89"), "hip": Needs(archs=("gfx950", "gfx1200", "gfx1201"))},
    E4M3FNUZ: {"hip": Needs(archs=("gfx942",))},
}


class TritonKernel(Template):
    """A template that gives one `@triton.jit` function, whose arguments point to elements of `types`."""

    has_prelude = False
    module_cost = 200

    def __init__(
        self, template: str, needs: dict[str, Needs], types: list[Type], warps: int, /, **parameters: Any
    ) -> None:
        template, vendors = f"library/triton/{template}", Needs(backends=tuple(needs))
        super().__init__(template, vendors, cost=BATCH_COST, dialects=(triton.TRITON,), warps=warps, **parameters)
        self._signature = [f"*{triton.TYPES[type.dtype.name]}:{triton.ALIGNMENT}" for type in types]
        self._constants = {"num_warps": warps}
        self._needs_by_backend = needs

    def _unmet_by(self, device: Capabilities) -> str | None:
        return self._needs_by_backend.get(device.backend, self._needs).unmet_by(device) or super()._unmet_by(device)

    def _source(self, device: Capabilities, arch: str) -> Source:
        options = triton.options(self.name, self._constants, self._signature)
        return replace(super()._source(device, arch), options=options)


def extents(shape: str) -> tuple[int, ...]:
    """As in an id: 16x32."""
    return tuple(map(int, shape.split("x")))


def _sum_type(type: Type) -> Type:
    return S32 if type is S8 else F32


def dot(type: Type, shape: str, warps: int, orders: str) -> TritonKernel:
    """D = A B + C, in a loop that takes 32 of K at a time. `orders` has an r or a c for each of A and B."""
    (m, n, k), sums = extents(shape), _sum_type(type)
    parameters = {"type": type, "sums": sums, "m": m, "n": n, "k": k, "orders": orders}
    return TritonKernel("dot", _DOT_NEEDS.get(type, _ANY), [type, type, sums, sums], warps, **parameters)


def dot_operands(device: Device, rng: np.random.Generator, kind: str, type: Type, shape: str) -> Operands:
    """A, B and C for each program. Exact ones are so on every chip, whatever the order of their terms."""
    # The sums of fp8 products keep the fewest bits on NVIDIA's chips.
    atom = replace(fma(type, _sum_type(type), 32), vendor="nvidia")
    m, n, k = extents(shape)
    a, b, c = KINDS[kind](Problem(rng, atom, m, n, k, (PROGRAMS,)))
    if kind == "exact" and chip(device) in RDNA3 and not type.is_integer:  # there, sums of mixed signs are never exact
        return np.abs(a), np.abs(b), np.abs(c)
    return a, b, c


def reduce(op: str, type: Type, shape: str, axis: int, warps: int) -> TritonKernel:
    """`op` may also be argmin or argmax, which give the first of equal elements."""
    rows, columns = extents(shape)
    parameters = {"op": op, "type": type, "rows": rows, "columns": columns, "axis": axis}
    return TritonKernel("reduce", _ANY, [type, S32 if op.startswith("arg") else type], warps, **parameters)


def scan(op: str, type: Type, shape: str, axis: int, reverse: bool, warps: int) -> TritonKernel:
    """An inclusive one, from the last element back if `reverse`."""
    rows, columns = extents(shape)
    parameters = {"op": op, "type": type, "rows": rows, "columns": columns, "axis": axis, "reverse": reverse}
    return TritonKernel("scan", _ANY, [type, type], warps, **parameters)
