"""SYCL's joint_matrix in memory: checked loads, stores and fills, loads and stores at offsets, and prefetch.

Each is tried on A, on packed B and on the accumulator. The CPU device imitates them, and says `emulated`.

Not assumed: a negative offset; anything that 2D block IO or sycl_ext_intel_matrix leaves undefined, such as a matrix
under 64 bytes wide; that a prefetch does anything. Offsets are taken to count in elements.
"""

from functools import partial

from lanewise import InOut, assert_exact
from lanewise.cases import cases
from lanewise.kernels import joint_matrix
from lanewise.kernels.inputs.tiles import PLACES, WITHIN
from lanewise.kernels.types import F32
from lanewise.oracles import tiles as oracle
from lanewise.suites.tile.test_checked import elements


def moves(op, places, where=lambda case: True, **axes):
    """All but the offsets rest on 2D block IO, which no device with 8 lanes has."""
    return cases(
        partial(joint_matrix.Move, op),
        operand=[operand for operand in joint_matrix.MOVED if operand.lanes == 16 or op.endswith("offset")],
        place=places,
        **axes,
        where=where,
        smoke=lambda case: case.operand.type is F32 and case.place == ("corner" if "corner" in places else "inside"),
        standard=lambda case: case.place in ("inside", "corner", "far"),
    )


def draw(rng, case):
    view = case.operand.view(rng, case.place, case.kernel.op)
    return view, elements(rng, case.operand.type, view.bounds)


def read(device, case, view, memory):
    tile = InOut(case.operand.blank(memory.dtype))
    return device.launch(case.kernel, memory, tile, *view.operands, threads=case.operand.lanes)[0]


def check_load(device, rng, case):
    view, matrix = draw(rng, case)
    expected = oracle.load(matrix, view.corner, case.operand.shape)
    assert_exact(read(device, case, view, view.memory(matrix)), case.operand.alone(expected))


def check_store(device, rng, case):
    (view, matrix), tile = draw(rng, case), elements(rng, case.operand.type, case.operand.shape)
    arguments = InOut(view.memory(matrix)), case.operand.alone(tile), *view.operands
    (memory,) = device.launch(case.kernel, *arguments, threads=case.operand.lanes)
    assert_exact(memory, view.memory(oracle.store(matrix, view.corner, tile)))


@moves("load_checked", PLACES)
def test_load_checked(device, rng, case):
    check_load(device, rng, case)


@moves("store_checked", PLACES)
def test_store_checked(device, rng, case):
    check_store(device, rng, case)


@moves("fill_checked", PLACES, lambda case: case.operand.order == "row")
def test_fill_checked(device, rng, case):
    """Not on packed B: the instruction has no layout, to say what its bounds would mean there."""
    (view, _), value = draw(rng, case), elements(rng, case.operand.type, 1)
    expected = oracle.construct(view.bounds, view.corner, case.operand.shape, *value)
    assert_exact(read(device, case, view, value), case.operand.alone(expected))


@moves("load_offset", WITHIN)
def test_load_offset(device, rng, case):
    check_load(device, rng, case)


@moves("store_offset", WITHIN)
def test_store_offset(device, rng, case):
    check_store(device, rng, case)


@moves("prefetch", WITHIN, cache_level=(1, 2))
def test_prefetch(device, rng, case):
    """A load after it sees what it would have seen anyway, and the matrix is not written."""
    check_load(device, rng, case)
