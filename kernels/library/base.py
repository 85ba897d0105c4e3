"""What the kernels over NVIDIA's C++ libraries share."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import KINDS, Operands, Problem
from lanewise.kernels.storage import Stored
from lanewise.kernels.template import Template
from lanewise.model.arguments import Array
from lanewise.model.capabilities import Capabilities, CompilerRange, Needs

Shape = tuple[int, int, int]  # M, N and K
_MODULE_COSTS = {"cccl": 200, "cutlass": 1000}
_EARLY_NVRTC = CompilerRange.parse("nvrtc<12.9")  # whose own CUB does not compile under it


class LibraryKernel(Template):
    """CUDA as the users of a library write it. The prelude's macros would change the library's headers."""

    has_prelude = False

    def __init__(self, template: str, library: str, needs: Needs, /, **parameters: Any) -> None:
        needs = replace(needs, backends=("cuda",), libraries=(library,))
        super().__init__(f"library/{template}", needs, dialects=("cuda",), **parameters)
        self.module_cost = _MODULE_COSTS[library]

    def _unmet_by(self, device: Capabilities) -> str | None:
        if device.backend == "cuda" and device.compiler and device.compiler in _EARLY_NVRTC:
            return f"needs NVRTC 12.9 or later, or another compiler; this is {device.compiler}"
        return super()._unmet_by(device)


class Gemm(LibraryKernel):
    """One group computes D = A B + C. `orders` has an r or a c for each of A, B, C and D."""

    def __init__(
        self, template: str, library: str, atom: Atom, shape: Shape, orders: str, threads: int, **parameters: Any
    ) -> None:
        m, n, k = shape
        # wmma wants each line on a boundary of 32 bytes. The gaps differ, so that no stride can stand in for another.
        self._stored = {
            name: Stored.of(getattr(atom, name), *extents, order, alignment=32, gap=gap)
            for gap, (name, extents, order) in enumerate(
                zip("abcd", ((m, k), (k, n), (m, n), (m, n)), orders, strict=True)
            )
        }
        parameters |= {"atom": atom, "m": m, "n": n, "k": k, "threads": threads, "stored": self._stored}
        super().__init__(template, library, atom.needs, opcode=partial(expected_opcode, atom), **parameters)
        self._atom, self._shape, self._threads = atom, shape, threads

    def problem(self, rng: np.random.Generator) -> Problem:
        """Whose operands it takes, and how large."""
        return Problem(rng, self._atom, *self._shape)

    def operands(self, rng: np.random.Generator, kind: str) -> Operands:
        """A, B and C, of one of `KINDS`."""
        return KINDS[kind](self.problem(rng))

    def multiply(self, device: Device, operands: Operands, *scalars: np.generic) -> Array:
        """D, as a logical matrix."""
        inputs = [self._stored[name].holding(matrix) for name, matrix in zip("abc", operands, strict=True)]
        (d,) = device.launch(self, *inputs, self._stored["d"].output(), *scalars, threads=self._threads)
        return self._stored["d"].written(d)
