"""The laws of the layout algebra."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lanewise.layout import (
    Layout,
    Swizzle,
    coalesce,
    complement,
    composition,
    concatenate,
    divide,
    product,
    tile,
    tile_to_shape,
)


def nested(leaves):
    return st.recursive(
        leaves, lambda modes: st.lists(modes, min_size=1, max_size=3).map(lambda each: concatenate(*each)), max_leaves=4
    )


ANY = nested(st.builds(Layout, st.integers(1, 6), st.integers(0, 12)))
POWERS = st.sampled_from([1, 2, 4, 8])


@st.composite
def injective(draw, extents=POWERS, gaps=POWERS):
    """Modes in any order, each beyond the reach of the last."""
    modes, reach = [], 1
    for extent in draw(st.lists(extents, min_size=1, max_size=3)):
        modes.append(Layout(extent, reach * draw(gaps)))
        reach = extent * modes[-1].stride
    return concatenate(*draw(st.permutations(modes)))


SMALL = st.integers(1, 4)


def in_order(layout):
    return layout(np.arange(layout.size)).tolist()


@given(ANY)
def test_one_index_runs_through_the_modes_first_fastest(layout):
    assert in_order(layout) == layout.offsets().ravel(order="F").tolist()
    assert layout.cosize == max(in_order(layout)) + 1


@given(ANY, st.builds(Swizzle, st.integers(0, 2), st.integers(0, 2), st.integers(2, 3)))
def test_an_expression_computes_the_layout(layout, swizzle):
    coordinates = dict(zip("xyz", np.ix_(*(np.arange(mode.size) for mode in layout)), strict=False))
    for each in (layout, composition(swizzle, layout)):
        by_mode = "7 * " + each.expression(*(f"{name} + 0" for name in coordinates))
        assert (eval(by_mode.replace("/", "//"), dict(coordinates)) == 7 * each.offsets()).all()
        assert (
            eval(each.expression("i").replace("/", "//"), {"i": np.arange(each.size)}) == np.array(in_order(each))
        ).all()


@given(ANY)
def test_coalescing_keeps_the_function_and_is_final(layout):
    flat = coalesce(layout)
    assert in_order(flat) == in_order(layout)
    assert coalesce(flat) == flat
    assert all(isinstance(mode.shape, int) and (mode.size > 1 or flat.size == 1) for mode in flat)


@given(ANY, ANY)
def test_a_composition_is_right_or_refused(outer, inner):
    assume(inner.cosize <= outer.size)
    try:
        composed = composition(outer, inner)
    except ValueError:
        assume(False)
    assert in_order(composed) == outer(np.array(in_order(inner))).tolist()
    assert [mode.size for mode in composed] == [mode.size for mode in inner] or isinstance(inner.shape, int)


BIT_ORDERS = st.permutations([1, 2, 4, 8, 16]).map(lambda strides: Layout((2,) * 5, strides))


@given(BIT_ORDERS, BIT_ORDERS, BIT_ORDERS)
def test_composition_is_associative(a, b, c):
    assert in_order(composition(composition(a, b), c)) == in_order(composition(a, composition(b, c)))


@given(injective(SMALL, SMALL), st.integers(1, 200))
def test_a_complement_fills_the_gaps_in_order(layout, size):
    rest = complement(layout, size)
    together = sorted(in_order(concatenate(layout, rest)))
    assert together == list(range(len(together)))
    assert len(together) >= size
    assert in_order(rest) == sorted(in_order(rest))


@given(injective(), injective())
def test_dividing_rearranges_and_starts_with_the_tile(layout, tiler):
    assume(tiler.size * complement(tiler).size <= layout.size)
    divided = divide(layout, tiler)
    assert sorted(in_order(divided)) == sorted(in_order(layout))
    assert divided[0] == composition(layout, tiler)


@given(injective(), injective())
def test_a_product_is_copies_that_do_not_overlap(layout, tiler):
    copies = product(layout, tiler)
    assert (copies[0], copies[1].size) == (layout, tiler.size)
    assert len(set(in_order(copies))) == copies.size


@given(SMALL, SMALL, SMALL, SMALL, st.booleans())
def test_tiling_is_slicing(rows, columns, down, across, by_rows):
    shape = rows * down, columns * across
    layout = Layout(shape, (shape[1], 1)) if by_rows else Layout(shape)
    tiles = tile(layout, (rows, columns))
    for i, j in np.ndindex(down, across):
        piece = layout.offsets()[i * rows : (i + 1) * rows, j * columns : (j + 1) * columns]
        assert (tiles[0].offsets() + tiles[1](i, j) == piece).all()


@given(SMALL, SMALL, SMALL, SMALL)
def test_blocks_fill_a_shape_one_after_another(rows, columns, down, across):
    filled = tile_to_shape(Layout((rows, columns), (columns, 1)), (rows * down, columns * across))
    row, column = np.indices((rows * down, columns * across))
    block = row // rows + column // columns * down
    assert (filled.offsets() == block * rows * columns + row % rows * columns + column % columns).all()


@given(st.integers(0, 3), st.integers(0, 3), st.integers(3, 4))
def test_a_swizzle_undoes_itself(bits, base, shift):
    swizzle, offsets = Swizzle(bits, base, shift), np.arange(1024)
    assert (swizzle(swizzle(offsets)) == offsets).all()
    assert (swizzle(offsets) != offsets).any() == (bits > 0)


def test_the_algebra_works_beneath_a_swizzle_and_takes_integers():
    swizzled = composition(Swizzle(3, 3, 3), Layout((16, 64), (64, 1)))
    assert tile(swizzled, (8, 8))((3, 2), (1, 5)) == swizzled(11, 42)
    assert in_order(coalesce(swizzled)) == in_order(divide(swizzled, 4)) == in_order(swizzled)
    assert divide(Layout(8), (4,))(((1, 1),)) == 5
    assert Layout((4, 8)).expression("i", 2) == "(i + 2 * 4)"
    with pytest.raises(TypeError, match="requires a single tiler"):
        product(Layout((2, 2)), (3, 4))


def test_column_major_and_row_major():
    assert (Layout((8, 4), (1, 8)).offsets() == np.arange(32).reshape(4, 8).T).all()
    assert (Layout((8, 4), (4, 1)).offsets() == np.arange(32).reshape(8, 4)).all()


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("row_major_crosswise_16bit_64", composition(Swizzle(3, 3, 3), Layout((128, 64), (64, 1)))),
        ("column_major_congruous_16bit_64", composition(Swizzle(3, 3, 4), Layout((128, 64)))),
    ],
)
def test_swizzles_give_the_offsets_of_cutlass(reference, name, layout):
    assert (layout.offsets() == np.load(reference / "cutlass-smem-offsets.npz")[name]).all()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Layout((2, 3), (1, (2, 3))), "nested in the same way"),
        (lambda: Layout((2, 0)), "extents must be positive"),
        (lambda: Layout((2, 3))(2, 0), "from 0 to 1"),
        (lambda: Layout((2, 3))(0, 0, 0), "requires 2 coordinates"),
        (lambda: Swizzle(3, 3, 2), "shift of at least its bits"),
        (lambda: composition(Layout((4, 6), (1, 8)), Layout(6, 3)), "do not divide each other"),
        (lambda: composition(Layout((2, 2), (1, 8)), Layout((2, 2), (1, 1))), "whose modes overlap"),
        (lambda: complement(Layout((2, 2), (1, 3))), "has no complement"),
        (lambda: tile_to_shape(Layout((8, 8)), (12, 8)), "cannot fill"),
    ],
)
def test_what_has_no_meaning_is_refused(make, words):
    with pytest.raises((ValueError, IndexError), match=words):
        make()
