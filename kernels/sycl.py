"""The kernels in SYCL C++ that any device runs: sub-group collectives, and a GEMM that is built on them."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.template import _JINJA, Template, _Rendering
from lanewise.kernels.types import BF16, F16, TF32, Type
from lanewise.kernels.warp import SUB_GROUPS
from lanewise.model.arguments import Argument, Array, Out
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Source
from lanewise.oracles.gemm import Epilogue

SIZES = (8, 16, 32)
_SPELLINGS = {F16: "sycl::half", BF16: "sycl::ext::oneapi::bfloat16", TF32: "float"}


class SyclTemplate(Template):
    """Its text is a functor called `entry`. icpx spends its seconds on SYCL's headers, so a kernel costs little."""

    def __init__(self, template: str, needs: Needs, /, **parameters: Any) -> None:
        super().__init__(f"sycl/{template}", replace(needs, backends=("sycl",)), dialects=("sycl",), **parameters)

    def _source(self, device: Capabilities, arch: str) -> Source:
        rendering = _Rendering("sycl")
        functor = _JINJA.get_template(f"{self._template}.j2").render(
            self.parameters,
            entry=self.name,
            device=device,
            spell=lambda type: _SPELLINGS.get(type, type.cpp),
            imitated=rendering.imitated,
            declare=rendering.declare,
        )
        return Source(
            "sycl",
            arch,
            self.name,
            f"{functor.strip()}\nKERNEL({self.name})\n",
            (_JINJA.get_template("sycl/prelude.j2").render(), *rendering.headers),
            self._flags(device),
            tuple(sorted(rendering.imitations)),
            opcode=self._opcode(device),
        )


def shuffle(op: str, type: Type, size: int) -> Template:
    """`op` is idx, up, down, xor or broadcast."""
    return _collective("shuffle", size, type.gates, op=op, type=type)


def vote(op: str, size: int) -> Template:
    """A vote across a whole sub-group."""
    return _collective("vote", size, frozenset(), op=op)


def combine(op: str, form: str, type: Type, size: int) -> Template:
    """A reduction or a scan across a whole sub-group."""
    return _collective("combine", size, type.gates, op=op, form=form, type=type)


def _collective(template: str, size: int, types: frozenset[str], **parameters: Any) -> Template:
    needs = Needs(sub_group_size=size, group_size=SUB_GROUPS * size, types=types)
    return SyclTemplate(template, needs, size=size, **parameters)


class Gemm(SyclTemplate):
    """Of any shape, with the types, the sub-group size and the arithmetic of an FMA atom."""

    epilogue = Epilogue(2, -3)
    _SUB_GROUPS, _ROWS = 4, 4  # in a group, and of D in a sub-group

    def __init__(self, atom: Atom, shape: str) -> None:
        size, tiling = atom.lanes, {"sub_groups": self._SUB_GROUPS, "rows": self._ROWS}
        shared_bytes = (self._SUB_GROUPS * self._ROWS + size) * size * atom.c.dtype.itemsize
        needs = replace(atom.needs, group_size=self._SUB_GROUPS * size, static_shared_bytes=shared_bytes)
        super().__init__("gemm", needs, cost=2, atom=atom, size=size, epilogue=self.epilogue, **tiling)
        self.atom, self.shape = atom, tuple(map(int, shape.split("x")))

    def multiply(self, device: Device, a: Array, b: Array, c: Array) -> Array:
        (m, n, _), size = self.shape, self.atom.lanes
        groups = -(-m // (self._SUB_GROUPS * self._ROWS)) * -(-n // size)
        arguments: list[Argument] = [a, b, c, Out(c.shape, c.dtype), *map(np.int32, self.shape)]
        return device.launch(self, *arguments, groups=groups, threads=self._SUB_GROUPS * size)[0]
