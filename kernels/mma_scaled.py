"""The kernel for CDNA4's scaled MFMA, in which each 32 elements along k have a power of two of their own."""

from dataclasses import replace
from functools import partial

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.atoms.amd import SCALE_BLOCK, AmdAtom
from lanewise.kernels.atoms.opcodes import expected_opcode
from lanewise.kernels.inputs.matrices import Problem, exact
from lanewise.kernels.judge import judge
from lanewise.kernels.mma import chip
from lanewise.kernels.template import Template
from lanewise.model.arguments import Out

_PROBLEMS = 4
_BIAS = 127  # of a scale's exponent


class Scaled(Template):
    """An f8f6f4 atom with scales. `scale_bytes` says which byte of its register holds A's scale, and which B's."""

    def __init__(self, atom: AmdAtom, scale_bytes: str) -> None:
        byte_a, byte_b = map(int, scale_bytes.split(","))
        # A compiler may move a scale to another byte.
        opcode = atom.instruction.replace(atom.mnemonic, rf"v_{atom.builtin}( op_sel\S+)*")
        scaled = replace(atom, instruction=f"v_{atom.builtin}", opcode=opcode)
        super().__init__(
            "mma/scaled",
            replace(atom.needs, group_size=2 * atom.threads),
            cost=2,
            dialects=atom.dialects,
            opcode=partial(expected_opcode, scaled),
            atom=scaled,
            byte_a=byte_a,
            byte_b=byte_b,
        )
        self._atom, self._bytes = atom, (byte_a, byte_b)

    def check(self, device: Device, rng: np.random.Generator) -> None:
        """Launch it with scales that keep every partial sum exact, and judge what it returns."""
        atom, batch, blocks = self._atom, (_PROBLEMS, 1), self._atom.k // SCALE_BLOCK
        a, b, c = exact(Problem(rng, atom, atom.m, atom.n, atom.k, batch), spare_bits=2)
        # What one block of A gains, the same block of B loses, but for a factor of 1 or 2 in each row and column.
        # Every byte has such a scale, so that the wrong byte gives a sum that is exact too, and plainly wrong.
        gains = rng.integers(-20, 20, (*batch, 1, blocks, 1), endpoint=True)
        bytes_a = rng.integers(0, 2, (*batch, atom.m, blocks, 4)) + gains
        bytes_b = rng.integers(0, 2, (*batch, blocks, atom.n, 4)) - gains.swapaxes(-2, -3)
        scales = [(exponents + _BIAS).astype(np.uint8).view(np.int32) for exponents in (bytes_a, bytes_b)]
        of_a, of_b = bytes_a[..., self._bytes[0]], bytes_b[..., self._bytes[1]]
        output = Out(c.shape, c.dtype)
        (d,) = device.launch(self, a, b, c, *scales, output, groups=_PROBLEMS // 2, threads=2 * atom.threads)
        scaled_a = np.ldexp(a.astype(np.float64), of_a.repeat(SCALE_BLOCK, axis=-1))
        scaled_b = np.ldexp(b.astype(np.float64), of_b.repeat(SCALE_BLOCK, axis=-2))
        judge(atom, chip(device), "exact", (scaled_a, scaled_b, c), d)
