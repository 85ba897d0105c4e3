"""The gemm and tile suites' own machinery."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from lanewise import Device
from lanewise.cases import pairwise
from lanewise.execute.discovery import connect
from lanewise.execute.session import DeviceOptions
from lanewise.kernels import gemm
from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.inputs.tiles import NEGATIVE, PLACES, View
from lanewise.model.errors import Failure, Kind
from lanewise.oracles import tiles


@pytest.fixture(scope="module")
def cpu(need):
    need("sycl:cpu")
    connection = connect("sycl:cpu", DeviceOptions())
    yield Device(connection, [], built_in=False)
    connection.close()


def edited(kernel, old, new):
    """`kernel`, with one change to its text."""
    render = kernel._source

    def source(device, arch):
        made = render(device, arch)
        assert old in made.body
        return replace(made, body=made.body.replace(old, new))

    kernel._source = source
    return kernel


def test_a_gemm_built_without_its_sub_group_size_says_just_that(cpu, rng):
    # Whichever size the device would pick by itself, it is not both of these.
    kinds = []
    for atom in (ATOMS["fma.m2n2k1.f32.f16.f16"], ATOMS["fma.m8n8k1.f32.f16.f16"]):
        kernel = edited(gemm.cooperative(atom, "128x128x16"), f"KERNEL({atom.lanes})", "kernel void")
        try:
            gemm.check_gemm(cpu, rng, kernel, "exact")
        except Failure as failure:
            kinds.append(failure.kind)
            assert f"needs sub-group size {atom.lanes}, but was built for" in failure.detail  # noqa: PT017
    assert set(kinds) == {Kind.SUB_GROUP_SIZE}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("+ k < 11", "+ k < 10", Kind.MISMATCH),
        ("j < 13", "j < 14", Kind.OVERRUN),
        ("i < 67", "i < 66", Kind.UNWRITTEN),
    ],
)
def test_a_gemm_that_mishandles_a_ragged_edge_is_caught(cpu, rng, old, new, kind):
    kernel = edited(gemm.cooperative(ATOMS["fma.m4n2k1.f32.f32.f32"], "67x13x11"), old, new)
    with pytest.raises(Failure) as caught:
        gemm.check_gemm(cpu, rng, kernel, "exact")
    assert caught.value.kind is kind


def test_a_tile_too_large_skips_before_it_is_compiled(project):
    project.install_stand_in()
    run = project.run("gemm/test_cooperative.py::test_shared_memory_limit", "--device", "standin", "-k", "m8n4k1")
    cases = {name.partition("tile=")[2][:-1]: case for name, case in run.cases.items()}
    assert cases["512x512x256"]["reason"] == "needs 524288 bytes of shared memory; the device has 49152"
    assert [tile for tile, case in cases.items() if case["status"] != "skip"] == ["32x32x384"]  # which is 49,152 bytes
    assert "k < 256 &&" not in (project.folder / "texts.log").read_text()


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
