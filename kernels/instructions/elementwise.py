"""A kernel in which each thread gives one row of operands to each of several instructions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from lanewise.execute.device import Device
from lanewise.execute.explain import Locate
from lanewise.execute.outputs import bits
from lanewise.kernels.instructions.base import PtxKernel, Since
from lanewise.model.arguments import Array, Out

_THREADS = 256


class Elementwise(PtxKernel):
    """All its instructions take the same registers: `operands` of `source_bits`, and a result of `result_bits`."""

    def __init__(
        self, instructions: Sequence[str], since: Since, source_bits: int, result_bits: int, operands: int = 1
    ) -> None:
        super().__init__(
            "elementwise",
            since,
            cost=1 + len(instructions) // 8,
            instructions=instructions,
            source_bits=source_bits,
            result_bits=result_bits,
            operands=operands,
        )
        self._instructions, self._result_bits = instructions, result_bits

    def apply(self, device: Device, x: Array, dtype: DTypeLike) -> Array:
        """By instruction, row of `x`, and element of the result, from its lowest bits up."""
        out = Out((len(self._instructions), len(x), 1), f"u{self._result_bits // 8}")
        (y,) = device.launch(self, bits(np.ascontiguousarray(x)), out, groups=len(x) // _THREADS, threads=_THREADS)
        return y.view(dtype)

    def naming(self, x: Array) -> Locate:
        """For a failure: the instruction and the operands behind an element of what `apply` gave."""
        return lambda at: f"{self._instructions[at[0]]} of {', '.join(f'{word:#x}' for word in bits(x[at[1]]))}"
