"""Intel's sub-group block reads and writes, of each width and vector length, in global and shared memory.

Element e of a lane's vector is at lane + e * size in the block (cl_intel_subgroups).

Not assumed: that a block may start anywhere but on a multiple of 16 bytes, or that a sub-group may be partial; nor
that a GPU whose least sub-group size is 8 has them at 32, which cl_intel_required_subgroup_size lets it refuse.
"""

from lanewise import InOut, Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import memory
from lanewise.kernels.inputs.lanes import random_bits
from lanewise.kernels.memory import WARPS
from lanewise.kernels.types import U8, U16, U32, U64
from lanewise.kernels.warp import SIZES

GROUPS = 2


def block_cases(op):
    return cases(
        lambda type, vector, space, size: memory.block_io(op, type, vector, space, size),
        type=(U8, U16, U32, U64),
        vector=(1, 2, 4, 8, 16),
        space=("global", "shared"),
        size=SIZES,
        where=lambda case: case.vector < 16 or case.type is U8,
        smoke=lambda case: (case.type, case.vector, case.size, case.space) == (U16, 4, 16, "global"),
        standard=lambda case: case.size == 16 or (case.type is U32 and case.vector == 2),
    )


def draw(rng, case):
    """Each sub-group's memory, and a view of the block in it as (group, sub-group, lane, element)."""
    used = case.size * case.vector
    blocks = random_bits(rng, case.type, (GROUPS, WARPS, max(used, 16)))
    return blocks, blocks[..., :used].reshape(GROUPS, WARPS, case.vector, case.size).swapaxes(-1, -2)


@block_cases("read")
def test_block_read(device, rng, case):
    blocks, by_lane = draw(rng, case)
    (read,) = device.launch(
        case.kernel, blocks, Out(by_lane.shape, blocks.dtype), groups=GROUPS, threads=WARPS * case.size
    )
    assert_exact(read, by_lane)


@block_cases("write")
def test_block_write(device, rng, case):
    blocks, by_lane = draw(rng, case)
    written = random_bits(rng, case.type, by_lane.shape)
    (after,) = device.launch(case.kernel, InOut(blocks), written, groups=GROUPS, threads=WARPS * case.size)
    by_lane[...] = written
    assert_exact(after, blocks)
