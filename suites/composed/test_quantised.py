"""Quantising, packing and unpacking around an integer matrix instruction, as in a quantised network's layer.

Activations are scaled, rounded to even and clamped. Weights come eight to a word. Sums are rounded half up, clamped,
packed, handed to another lane, unpacked and scaled. Every step is exact, and the inputs reach ties and both limits.

Not assumed: what a conversion does beyond int32's range, or that sums wrap.
"""

import numpy as np

from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import composed_atoms
from lanewise.kernels.atoms import ATOMS, FMA
from lanewise.kernels.composed_atoms import PROBLEMS
from lanewise.kernels.template import LEVELS
from lanewise.kernels.types import S4, S8, S16, U4, U8

NAMES = (
    *("mma.m8n8k16.s32.s8.s8", "mma.m16n8k32.s32.s8.s8", "mma.m16n8k32.s32.u8.s8", "mma.m16n8k64.s32.s4.u4"),
    *("gfx90a.mfma_i32_16x16x16i8", "gfx942.mfma_i32_16x16x32_i8"),
    *("gfx1100.wmma_i32_16x16x16_iu8.u8.s8", "gfx1201.wmma_i32_16x16x32_iu4.s4.s4"),
    *("dpas.m4n16k32.s32.s8.s8", "dpas.m4n8k32.s32.u8.s8"),
)
SCALE = np.float32(4)


def around(rng, type, shape):
    """Whole numbers over the type's range, and a quarter of it more at each end."""
    least, most = type.limits
    return rng.integers(least - 2**type.bits // 4, most + 2**type.bits // 4, shape, endpoint=True)


@cases(
    composed_atoms.quantised,
    atom=[*(ATOMS[name] for name in NAMES), *(atom for atom in FMA if atom.a is S8)],
    result=(S8, U8, S4, S16),
    extension=("shifts", "bias"),
    level=LEVELS,
    smoke=lambda case: case.atom.k == 32 and (case.result, case.extension, case.level) == (S8, "shifts", "default"),
    standard=lambda case: (
        ((case.result, case.extension) == (S8, "shifts") and (case.level == "default" or case.atom.k == 32))
        or (case.level == "default" and case.atom.name in (NAMES[1], "fma.m8n4k1.s32.s8.s8"))
    ),
)
def test_quantised(device, rng, case):
    atom, shift = case.atom, 3
    shape_a, shape_b, shape_d = ((PROBLEMS, *shape) for shape in ((atom.m, atom.k), (atom.k, atom.n), (atom.m, atom.n)))
    scaled = around(rng, atom.a, shape_a) + rng.integers(0, 4, shape_a) / 4
    weights = rng.integers(*(S4 if atom.b.is_signed else U4).limits, shape_b, endpoint=True)
    nibbles = weights.reshape(-1, 2) % 16
    packed = (nibbles[:, 0] + 16 * nibbles[:, 1]).astype(np.uint8).view(np.uint32)
    # The biases bring the sums to where the result's type can tell them apart.
    sums = around(rng, case.result, shape_d) * 2**shift + rng.integers(0, 2**shift, shape_d)
    biases = sums - np.rint(scaled).clip(*atom.a.limits).astype(int) @ weights

    operands = (scaled / SCALE).astype(np.float32), packed, biases.astype(np.int32)
    (y,) = composed_atoms.launch(device, case.kernel, atom, *operands, Out(shape_d, np.float32), SCALE, np.int32(shift))
    assert_exact(y, (np.floor(sums / 2**shift + 0.5).clip(*case.result.limits) * SCALE).astype(np.float32))
