"""The gemm and tile suites' choice of cases, their inputs and their oracles."""

import itertools

import numpy as np
import pytest

from lanewise.cases import pairwise
from lanewise.kernels.inputs.tiles import NEGATIVE, PLACES, View
from lanewise.oracles import tiles


def test_pairwise_meets_every_pair_that_does_not_clash():
    axes = {"a": range(5), "b": "xyz", "c": (True, False), "d": range(4), "e": range(3)}

    def clash(point):
        return point.get("a") == 0 and point.get("b", "x") != "x"

    points = pairwise(**axes, clash=clash)
    assert len(points) <= 26
    assert not any(map(clash, points))
    for one, other in itertools.combinations(axes, 2):
        wanted = {
            pair for pair in itertools.product(axes[one], axes[other]) if not clash({one: pair[0], other: pair[1]})
        }
        assert {(point[one], point[other]) for point in points} == wanted


def test_tile_oracles():
    matrix = np.arange(1, 13).reshape(3, 4)
    assert tiles.load(matrix, (2, 3), (2, 2)).tolist() == [[12, 0], [0, 0]]
    assert tiles.load(matrix, (-1, -1), (2, 2)).tolist() == [[0, 0], [0, 1]]
    assert not tiles.load(matrix, (3, 0), (2, 2)).any()
    assert not tiles.load(matrix, (0, -5), (2, 2)).any()
    assert tiles.store(matrix, (1, 3), np.zeros((4, 4), int))[:, 2:].tolist() == [[3, 4], [7, 0], [11, 0]]


def test_packed_is_vnni(rng):
    view = View.of(rng, "inside", (16, 32), "packed", itemsize=1)
    matrix = rng.integers(0, 100, view.bounds, dtype=np.int8)
    k, n = np.indices(view.bounds)
    assert (view.memory(matrix)[k // 4 * view.stride + n * 4 + k % 4] == matrix).all()
    assert view.operands[2:4] == [view.bounds[0] // 4, view.bounds[1] * 4]


@pytest.mark.parametrize("order", ["row", "col", "packed"])
@pytest.mark.parametrize("place", [*PLACES, *NEGATIVE])
def test_a_place_is_where_its_name_says(rng, place, order):
    view = View.of(rng, place, (16, 32), order, itemsize=2)
    inside = tiles.construct(view.bounds, view.corner, (16, 32), np.True_)
    corners = inside[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int).tolist()
    expected = {"bottom": "1100", "right": "1010", "corner": "1000", "covering": "1000", "top": "0011", "left": "0101"}
    expected |= {"top_left": "0001"} | dict.fromkeys(("below", "beside", "far"), "0000")
    assert "".join(map(str, corners)) == expected.get(place, "1111")
    assert view.stride > view.stored(view.bounds)[1]
