"""Functions that make layouts from other layouts."""

from collections.abc import Callable, Sequence
from typing import TypeVar, overload

from lanewise.layout.core import Layout, Swizzle, SwizzledLayout, merged

# One layout applies to the whole, and a sequence gives one for each mode. An integer n stands for the layout n:1.
Tiler = Layout | int | Sequence[Layout | int]
AnyLayout = TypeVar("AnyLayout", Layout, SwizzledLayout)


def _under_any_swizzle(layout: AnyLayout, operation: Callable[[Layout], Layout]) -> AnyLayout:
    """A swizzle acts on offsets, so rearranging the coordinates goes on beneath it."""
    if isinstance(layout, SwizzledLayout):
        return SwizzledLayout(layout.swizzle, operation(layout.layout))
    return operation(layout)


def concatenate(*modes: Layout) -> Layout:
    """Return the layout that has the given layouts as its modes.

    Parameters
    ----------
    *modes : Layout
        The modes, in order.

    Examples
    --------
    >>> print(concatenate(Layout(4, 8), Layout(8, 1)))
    (4,8):(8,1)
    """
    return Layout(tuple(mode.shape for mode in modes), tuple(mode.stride for mode in modes))


def coalesce(layout: AnyLayout) -> AnyLayout:
    """Return the flat layout with the fewest modes for which `result(i) == layout(i)` at every index `i`.

    Parameters
    ----------
    layout : Layout or SwizzledLayout
        The layout to simplify.

    Examples
    --------
    >>> print(coalesce(Layout((4, (1, 8)), (2, (5, 8)))))
    32:2
    """
    return _under_any_swizzle(layout, lambda plain: _flat(merged(plain._leaves())))


@overload
def composition(outer: Layout, inner: Tiler) -> Layout: ...
@overload
def composition(outer: Swizzle, inner: Layout) -> SwizzledLayout: ...
@overload
def composition(outer: SwizzledLayout, inner: Tiler) -> SwizzledLayout: ...
def composition(outer: Layout | Swizzle | SwizzledLayout, inner: Tiler) -> Layout | SwizzledLayout:
    """Return the layout for which `result(c) == outer(inner(c))`. It has the modes of `inner`.

    Parameters
    ----------
    outer : Layout, Swizzle or SwizzledLayout
        The function that is applied second. If `inner` reaches past the end of `outer`, the last mode of `outer` is
        extended.
    inner : tiler
        The function that is applied first. If `outer` is a `Swizzle`, it must be a single layout.

    Raises
    ------
    ValueError
        If the modes do not divide each other, so that no layout gives the composed function.

    Examples
    --------
    Select every second row of a matrix:

    >>> print(composition(Layout((4, 8), (8, 1)), (Layout(2, 2), 8)))
    (2,8):(16,1)
    """
    if isinstance(inner, int):
        inner = Layout(inner)
    if isinstance(outer, SwizzledLayout):
        return SwizzledLayout(outer.swizzle, composition(outer.layout, inner))
    if isinstance(outer, Swizzle):
        if not isinstance(inner, Layout):
            raise TypeError(f"a swizzle composes with a Layout, not with {inner!r}")
        return SwizzledLayout(outer, inner)
    if not isinstance(inner, Layout):
        pairs, untouched = _by_mode(outer, inner)
        return concatenate(*(composition(mode, tile) for mode, tile in pairs), *untouched)
    leaves = merged(outer._leaves()) or [(1, 0)]
    reached = [0] * len(leaves)
    result = _compose(leaves, inner, reached)
    if any(most >= extent for most, (extent, _) in zip(reached[:-1], leaves, strict=False)):
        raise ValueError(f"cannot compose {outer} with {inner}, whose modes overlap")
    return result


def complement(layout: Layout, size: int = 1) -> Layout:
    """Return the increasing layout that fills the gaps between the offsets of a layout.

    Together, `layout` and the result reach every offset below `size` exactly once.

    Parameters
    ----------
    layout : Layout
        The layout with gaps.
    size : int, default 1
        The number of offsets to cover, at least. By default, only the gaps inside `layout` are filled.

    Raises
    ------
    ValueError
        If the strides of `layout` do not divide each other, so that no layout fills its gaps.

    Examples
    --------
    >>> print(complement(Layout(4, 2), 24))
    (2,3):(1,8)
    """
    gaps, covered = [], 1
    for step, extent in sorted((step, extent) for extent, step in layout._leaves() if step and extent > 1):
        if step % covered:
            raise ValueError(f"{layout} has no complement: its stride {step} is not a multiple of {covered}")
        gaps.append((step // covered, covered))
        covered = step * extent
    return _flat(merged([*gaps, (-(-size // covered), covered)]))


def divide(layout: AnyLayout, tiler: Tiler) -> AnyLayout:
    """Split a layout into tiles. The result has the same offsets, indexed as (place in a tile, tile).

    Parameters
    ----------
    layout : Layout or SwizzledLayout
        The layout to split.
    tiler : tiler
        The elements of one tile. A sequence splits each mode separately. If the tiler does not divide the layout, the
        last tile extends past the end, and you must mask that part.

    Raises
    ------
    ValueError
        If `composition` or `complement` does not accept the layouts.

    Examples
    --------
    >>> print(divide(Layout(24), 4))
    (4,6):(1,4)
    """
    return _under_any_swizzle(layout, lambda plain: _divide(plain, tiler))


def _divide(layout: Layout, tiler: Tiler) -> Layout:
    if isinstance(tiler, Sequence):
        pairs, untouched = _by_mode(layout, tiler)
        return concatenate(*(_divide(mode, tile) for mode, tile in pairs), *untouched)
    whole = Layout(tiler) if isinstance(tiler, int) else tiler
    return composition(layout, concatenate(whole, complement(whole, layout.size)))


def product(layout: Layout, tiler: Layout | int) -> Layout:
    """Repeat a layout without overlap. The result is indexed as (place in a copy, copy).

    Parameters
    ----------
    layout : Layout
        The layout to repeat.
    tiler : Layout or int
        The number and the order of the copies. It cannot be a sequence; see `tile_to_shape`.

    Raises
    ------
    ValueError
        If `composition` or `complement` does not accept the layouts.

    Examples
    --------
    >>> print(product(Layout((2, 2)), 3))
    ((2,2),3):((1,2),4)
    """
    if isinstance(tiler, Sequence):
        raise TypeError(f"product requires a single tiler, such as Layout({tuple(tiler)}); see also tile_to_shape")
    whole = Layout(tiler) if isinstance(tiler, int) else tiler
    # Twice the room that is needed, so that the complement's last mode is one that can run on.
    return concatenate(layout, composition(complement(layout, 2 * layout.cosize * (whole.cosize + 1)), whole))


def tile(layout: AnyLayout, tiler: Sequence[Layout | int]) -> AnyLayout:
    """Split each mode into tiles. For a matrix, the result is indexed as ((row, column) in a tile, tile).

    The second mode is also a pair: the row and the column of the tile.

    Parameters
    ----------
    layout : Layout or SwizzledLayout
        The layout to split.
    tiler : sequence of Layout or int
        One tile's elements along each mode, as for `divide`.

    Examples
    --------
    >>> print(tile(Layout((4, 8), (8, 1)), (2, 4)))
    ((2,4),(2,2)):((8,1),(16,4))
    """

    def regrouped(plain: Layout) -> Layout:
        modes = list(_divide(plain, tiler))
        split, untouched = modes[: len(tiler)], modes[len(tiler) :]
        within, between = [mode[0] for mode in split], [mode[1] for mode in split]
        return concatenate(concatenate(*within), concatenate(*between, *untouched))

    return _under_any_swizzle(layout, regrouped)


def tile_to_shape(block: AnyLayout, shape: Sequence[int]) -> AnyLayout:
    """Fill a shape with copies of a layout. The copies follow each other along the first mode, and then along the next.

    Parameters
    ----------
    block : Layout or SwizzledLayout
        The layout to repeat.
    shape : sequence of int
        The extent of the result along each mode of `block`.

    Raises
    ------
    ValueError
        If an extent is not a multiple of the size of the corresponding mode of `block`.

    Examples
    --------
    >>> tile_to_shape(Layout((2, 2), (2, 1)), (4, 4)).offsets()
    array([[ 0,  1,  8,  9],
           [ 2,  3, 10, 11],
           [ 4,  5, 12, 13],
           [ 6,  7, 14, 15]])
    """
    return _under_any_swizzle(block, lambda plain: _tile_to_shape(plain, shape))


def _tile_to_shape(block: Layout, shape: Sequence[int]) -> Layout:
    if len(shape) != len(block) or any(extent % mode.size for extent, mode in zip(shape, block, strict=True)):
        raise ValueError(f"copies of {block} cannot fill the shape {tuple(shape)}")
    copies = product(block, Layout(tuple(extent // mode.size for extent, mode in zip(shape, block, strict=True))))[1]
    return concatenate(*(concatenate(mode, repeats) for mode, repeats in zip(block, copies, strict=True)))


def _compose(leaves: list[tuple[int, int]], inner: Layout, reached: list[int]) -> Layout:
    """Adds to `reached` the largest coordinate that `inner` takes in each leaf."""
    if not (isinstance(inner.shape, int) and isinstance(inner.stride, int)):
        return concatenate(*(_compose(leaves, mode, reached) for mode in inner))
    count, skip = inner.shape, inner.stride
    taken: list[tuple[int, int]] = []
    for position, (extent, step) in enumerate(leaves):
        if position == len(leaves) - 1 or (count - 1) * skip < extent:  # the rest fits in this leaf
            reached[position] += (count - 1) * skip
            return _flat(merged([*taken, (count, skip * step)]))
        if skip % extent == 0:
            skip //= extent
            continue
        if extent % skip or count % (extent // skip):
            raise ValueError(f"cannot compose {_flat(leaves)} with {inner}, whose modes do not divide each other")
        reached[position] += extent - skip
        taken.append((extent // skip, skip * step))
        count, skip = count // (extent // skip), 1
    raise AssertionError("the last leaf takes whatever is left")


def _flat(leaves: list[tuple[int, int]]) -> Layout:
    if len(leaves) < 2:
        return Layout(*(leaves[0] if leaves else (1, 0)))
    return concatenate(*(Layout(*leaf) for leaf in leaves))


def _by_mode(layout: Layout, tiler: Sequence[Layout | int]) -> tuple[list[tuple[Layout, Layout]], list[Layout]]:
    """The modes that have a tiler, each with it, and the modes that are left."""
    modes = list(layout)
    if len(tiler) > len(modes):
        raise ValueError(f"{layout} has {len(modes)} modes, too few for {len(tiler)} tilers")
    tilers = [each if isinstance(each, Layout) else Layout(each) for each in tiler]
    return list(zip(modes, tilers, strict=False)), modes[len(tilers) :]
