"""Every joint_matrix case keeps to the restrictions of SPV_INTEL_2d_block_io and sycl_ext_intel_matrix."""

import re
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from lanewise import InOut
from lanewise.backends.targets import intel as intel_targets
from lanewise.execute.arena import ALIGNMENT
from lanewise.execute.device import NotExecuted
from lanewise.kernels.inputs.tiles import WITHIN
from lanewise.oracles import tiles
from lanewise.suites.mma import test_joint_matrix as multiplications
from lanewise.suites.tile import test_joint_matrix as moves

MOVES = [getattr(moves, name) for name in dir(moves) if name.startswith("test_")]
PVC = replace(intel_targets.targets()["pvc"], dialects=("sycl",))


def launches(test, seeds):
    """Each case of the full tier, with the arguments that it really launches."""
    for row in test.lanewise_cases.rows("full"):
        for seed in range(seeds):
            seen = []

            def launch(kernel, *arguments, threads, groups=1, seen=seen):
                seen += [threads, [each.array if isinstance(each, InOut) else each for each in arguments]]
                raise NotExecuted

            with suppress(NotExecuted):
                device = SimpleNamespace(launch=launch, _capabilities=PVC)
                test(device=device, rng=np.random.default_rng(seed), case=row.parameters)
            yield row.parameters, *seen


def check_surface(*, base, width, height, pitch, x):
    """All in bytes, but for the height. `base` counts from the start of a buffer."""
    assert (ALIGNMENT % 64, base % 64) == (0, 0)
    assert 64 <= width <= 1 << 24
    assert 0 < height <= 1 << 24
    assert width <= pitch <= 1 << 24
    assert (width % 4, pitch % 16, x % 4) == (0, 0, 0)


def check_tiles_by_themselves(array, stride):
    height, pitch = array.shape[-2], stride * array.dtype.itemsize
    assert array.shape[-1] == stride
    check_surface(base=height * pitch, width=pitch, height=height, pitch=pitch, x=0)  # the base of a second tile


def literal_strides(kernel):
    """Those of the plain loads and stores in its text, in order."""
    calls = re.findall(r"joint_matrix_(?:load|store)\(.*\), (\d+)", kernel._source(PVC, "pvc").body)
    return list(map(int, calls))


@pytest.mark.parametrize("test", MOVES, ids=lambda test: test.__name__)
def test_a_moved_tile_keeps_to_the_restrictions(test):
    for case, threads, (memory, alone, *operands) in launches(test, seeds=12):
        size, op = memory.itemsize, case.kernel.op
        row, column, height, width, stride = map(int, operands)
        assert threads == case.operand.lanes  # a full sub-group
        assert row * size % 4 == 0
        check_surface(base=0, width=width * size, height=height, pitch=stride * size, x=column * size)
        if op != "fill_checked":
            assert memory.size >= (height - 1) * stride + width
        if not op.endswith("checked"):  # the surface starts at the tile's address, rounded down, and spans the stride
            start, tile_width = (row * stride + column) * size, case.operand.stored_shape[1] * size
            base = start if op == "prefetch" else start - start % 64
            check_surface(base=base, width=stride * size, height=len(alone), pitch=stride * size, x=start - base)
            assert start - base + tile_width <= stride * size


@pytest.mark.parametrize("test", MOVES, ids=lambda test: test.__name__)
def test_so_does_the_tile_by_itself(test):
    for case, threads, (_, alone, *_) in launches(test, seeds=1):
        if threads == 16:  # no device with 8 lanes has 2D block IO
            (stride,) = literal_strides(case.kernel)
            check_tiles_by_themselves(alone, stride)


def test_so_do_the_operands_of_a_multiplication():
    wide = [each for each in launches(multiplications.test_multiply, seeds=1) if each[1] == 16]
    assert {case.atom.a.bits for case, _, _ in wide} >= {8, 16}
    for case, _, arrays in wide:
        for array, stride in zip(arrays, literal_strides(case.kernel), strict=True):
            check_tiles_by_themselves(array, stride)


@pytest.mark.parametrize("test", MOVES, ids=lambda test: test.__name__)
def test_each_place_still_lies_where_it_says(test):
    for case, _, (_, _, *operands) in launches(test, seeds=12):
        row, column, height, width, _ = map(int, operands)
        rows, columns = case.operand.stored_shape
        inside = tiles.load(np.ones((height, width)), (row, column), (rows, columns))
        assert inside.all() == (case.place in WITHIN)
        assert inside.any() == (case.place not in ("below", "beside", "far"))
        assert (row < height < row + rows) == (case.place in ("bottom", "corner", "covering", "far") and row < height)
        assert (column < width < column + columns) == (case.place in ("right", "corner"))
        if case.place == "flush":
            assert (row + rows, column + columns) == (height, width)
        if case.place == "beside":
            assert column == width
