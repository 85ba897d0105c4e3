"""Intel's 2D block reads, writes and prefetches, in every shape of cl_intel_subgroup_2d_block_io.

Out of bounds, a read gives 0, and a write or a prefetch does nothing. SPV_INTEL_2d_block_io says which lane holds
which element. The CPU device imitates the functions.

Not assumed: anything that the extension's restrictions leave undefined; nor what the last eight lanes get from a
single row of eight columns. Negative coordinates, which the restrictions allow but no text mentions, have cases of
their own: `place=negative`.
"""

import numpy as np

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels.block_2d import LANES, SHAPES, block_2d
from lanewise.kernels.inputs.surfaces import PLACES, Surfaces
from lanewise.oracles import tiles
from lanewise.oracles.block_2d import fragments

SMOKE = {("read", "16b_8r16x2c"), ("read_transform", "16b_16r16x1c"), ("write", "32b_8r16x1c")}
AT_EVERY_PLACE = SMOKE | {("read", "8b_8r32x2c"), ("read_transpose", "32b_16r8x1c"), ("write", "8b_4r32x1c")}


def block_cases(*ops):
    def is_standard(case):
        sampled = case.op != "prefetch" or case.shape.rows == 32
        return (case.place == "edges" and sampled) or (case.op, str(case.shape)) in AT_EVERY_PLACE

    return cases(
        block_2d,
        points=[{"op": op, "shape": shape} for op in ops for shape in SHAPES[op]],
        place=PLACES,
        smoke=lambda case: case.place == "edges" and (case.op, str(case.shape)) in SMOKE,
        standard=is_standard,
    )


def draw(rng, case):
    return Surfaces.of(rng, case.place, case.shape.tile, case.shape.bits // 8)


def launch(device, case, surfaces, memory, held):
    groups = len(surfaces.corners) // 2
    return device.launch(case.kernel, memory, held, *surfaces.operands, groups=groups, threads=2 * LANES)


def by_lane(case, each_tile):
    """As (sub-group, lane, element)."""
    return np.stack([fragments(tile, case.shape.blocks, LANES, case.op) for tile in each_tile])


def as_passed(case, held):
    """The functions take a lane's two bytes of a row of 32 as one `ushort`."""
    return held.view(np.uint16) if case.shape.columns == 32 else held


@block_cases("read", "read_transform", "read_transpose")
def test_read_2d(device, rng, case):
    surfaces = draw(rng, case)
    placed = zip(surfaces.matrices(surfaces.memory), surfaces.corners, strict=True)
    expected = as_passed(case, by_lane(case, [tiles.load(matrix, at, case.shape.tile) for matrix, at in placed]))
    defined = np.arange(LANES)[:, None] < case.shape.rows * case.shape.columns
    (read,) = launch(device, case, surfaces, surfaces.memory, Out(expected.shape, expected.dtype))
    assert_exact(read, expected, where=np.broadcast_to(defined, expected.shape))


@block_cases("write")
def test_write_2d(device, rng, case):
    surfaces = draw(rng, case)
    written = rng.integers(0, 1 << case.shape.bits, (len(surfaces.corners), *case.shape.tile), surfaces.memory.dtype)
    expected = surfaces.memory.copy()
    for matrix, corner, tile in zip(surfaces.matrices(expected), surfaces.corners, written, strict=True):
        matrix[...] = tiles.store(matrix, corner, tile)
    (after,) = launch(device, case, surfaces, InOut(surfaces.memory), as_passed(case, by_lane(case, written)))
    assert_exact(after, expected)


@block_cases("prefetch")
def test_prefetch_2d(device, rng, case):
    """It changes neither memory nor a word of the matrix's first row, which each lane holds meanwhile."""
    surfaces = draw(rng, case)
    words = surfaces.matrices(surfaces.memory)[:, 0].view(np.uint32)[:, :LANES]
    after, held = launch(device, case, surfaces, InOut(surfaces.memory), Out(words.shape, words.dtype))
    assert_exact(after, surfaces.memory)
    assert_exact(held, words)
