"""The table of 2D block functions, their mapping to lanes, and the matrices that the cases give them."""

from dataclasses import replace

import numpy as np
import pytest

from lanewise.backends.formats import intel_isa
from lanewise.backends.targets import intel as intel_targets
from lanewise.kernels.block_2d import SHAPES, block_2d
from lanewise.kernels.inputs.surfaces import PLACES, Surfaces
from lanewise.oracles.block_2d import fragments

TILES = sorted({(shape.tile, shape.bits // 8) for shapes in SHAPES.values() for shape in shapes})


def test_the_table_has_each_function_of_the_extension_once():
    counts = {op: len(set(shapes)) for op, shapes in SHAPES.items()}
    assert counts == {"read": 45, "read_transform": 7, "read_transpose": 2, "write": 16, "prefetch": 47}
    assert sum(map(len, SHAPES.values())) == 117


@pytest.mark.parametrize(
    ("op", "dtype", "shape", "second_lane"),
    [  # the six examples of SPV_INTEL_2d_block_io, at four lanes. 0xRC is the element in row R and column C
        ("read", "u4", (2, 4), [0x01, 0x11]),
        ("read", "u4", (4, 2), [0x01, 0x21]),
        ("read", "u4", (2, 8), [0x02, 0x03, 0x12, 0x13]),
        ("read_transpose", "u4", (4, 2), [0x10, 0x11]),
        ("read_transform", "u2", (2, 4), [0x0011_0001]),
        ("read_transform", "u1", (4, 4), [0x31_21_11_01]),
    ],
)
def test_the_specifications_examples(op, dtype, shape, second_lane):
    block = np.fromfunction(lambda row, column: 16 * row + column, shape).astype(dtype)
    assert fragments(block, 1, 4, op)[1].tolist() == second_lane


def test_a_lane_has_all_of_one_block_before_the_next():
    assert fragments(np.arange(16).reshape(2, 8), 2, 4, "read")[1].tolist() == [1, 9, 5, 13]


@pytest.mark.parametrize("place", PLACES)
def test_every_matrix_keeps_to_the_restrictions_and_every_place_is_what_it_says(place):
    rng = np.random.default_rng(0)
    for (rows, columns), itemsize in TILES * 5:
        surfaces = Surfaces.of(rng, place, (rows, columns), itemsize)
        offsets, corners, width, height, pitch = surfaces.operands
        x, y = corners.T
        assert (width >= 64, width % 4, height > 0, pitch >= width, pitch % 16) == (True, 0, True, True, 0)
        assert (np.any(offsets % 64), np.any(x * itemsize % 4), len(offsets) % 2) == (False, False, 0)
        assert offsets[-1] + (height + 1) * pitch <= surfaces.memory.nbytes
        crossed = [x < 0, y < 0, (x + columns) * itemsize > width, y + rows > height]
        left, top, right, bottom = map(np.any, crossed)
        assert (left, top, right) == (place == "negative", place == "negative", place != "inside")
        assert bottom == (place == "edges" or (place == "small" and rows > 1))


def test_a_gpu_without_the_extension_skips_and_never_imitates():
    kernel, targets = block_2d("write", SHAPES["write"][0]), intel_targets.targets()
    assert kernel._unmet_by(targets["dg2"]) == "needs feature block_2d"
    assert not kernel._source(targets["pvc"], "pvc").imitated
    cpu = replace(targets["dg2"], arch="cpu", gpu=False)
    assert (kernel._unmet_by(cpu), kernel._source(cpu, "cpu").imitated) == (None, ("2D block IO",))


def test_a_prefetch_is_told_from_a_load():
    send = "    send.ugm (1|M0)  {}  r2  null:0  0x02080203  {{$5}} // wr:1+0, rd:0; load_block2d.ugm.d16.a64.ca.ca"
    assert intel_isa.opcodes(send.format("r5")) == {"send.ugm", "load_block2d.ugm.d16.a64"}
    assert intel_isa.opcodes(send.format("null")) == {"send.ugm", "load_block2d.ugm.d16.a64 to null"}
