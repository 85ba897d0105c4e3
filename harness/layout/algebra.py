"""Making layouts from layouts. Each function's docstring is the law that it keeps."""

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
    """The layout whose modes are these."""
    return Layout(tuple(mode.shape for mode in modes), tuple(mode.stride for mode in modes))


def coalesce(layout: AnyLayout) -> AnyLayout:
    """The flat layout with the fewest modes for which `result(i) == layout(i)`."""
    return _under_any_swizzle(layout, lambda plain: _flat(merged(plain._leaves())))


@overload
def composition(outer: Layout, inner: Tiler) -> Layout: ...
@overload
def composition(outer: Swizzle, inner: Layout) -> SwizzledLayout: ...
@overload
def composition(outer: SwizzledLayout, inner: Tiler) -> SwizzledLayout: ...
def composition(outer: Layout | Swizzle | SwizzledLayout, inner: Tiler) -> Layout | SwizzledLayout:
    """`result(c) == outer(inner(c))`, with the modes of `inner`. The last mode of `outer` runs on if need be.

    Raises ValueError where the modes do not divide each other, and so the result would break that law.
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
        raise ValueError(f"cannot compose {outer} with {inner}, whose modes overlap and carry")
    return result


def complement(layout: Layout, size: int = 1) -> Layout:
    """The increasing layout that fills the gaps: with it, `layout` reaches every offset below `size`, once."""
    gaps, covered = [], 1
    for step, extent in sorted((step, extent) for extent, step in layout._leaves() if step and extent > 1):
        if step % covered:
            raise ValueError(f"{layout} has no complement: its stride {step} is no multiple of {covered}")
        gaps.append((step // covered, covered))
        covered = step * extent
    return _flat(merged([*gaps, (-(-size // covered), covered)]))


def divide(layout: AnyLayout, tiler: Tiler) -> AnyLayout:
    """The same offsets, as (place in a tile, tile). With a tiler for each mode, each mode is split so.

    Where the tiler does not divide the layout, the last tile hangs over its end, and the caller must mask that part.
    """
    return _under_any_swizzle(layout, lambda plain: _divide(plain, tiler))


def _divide(layout: Layout, tiler: Tiler) -> Layout:
    if isinstance(tiler, Sequence):
        pairs, untouched = _by_mode(layout, tiler)
        return concatenate(*(_divide(mode, tile) for mode, tile in pairs), *untouched)
    whole = Layout(tiler) if isinstance(tiler, int) else tiler
    return composition(layout, concatenate(whole, complement(whole, layout.size)))


def product(layout: Layout, tiler: Layout | int) -> Layout:
    """Copies of `layout` that do not overlap, arranged as `tiler` says: (place in a copy, copy)."""
    if isinstance(tiler, Sequence):
        raise TypeError(
            f"product takes one tiler for the whole, such as Layout({tuple(tiler)}); see also tile_to_shape"
        )
    whole = Layout(tiler) if isinstance(tiler, int) else tiler
    # Twice the room that is needed, so that the complement's last mode is one that can run on.
    return concatenate(layout, composition(complement(layout, 2 * layout.cosize * (whole.cosize + 1)), whole))


def tile(layout: AnyLayout, tiler: Sequence[Layout | int]) -> AnyLayout:
    """`divide`, regrouped as ((row, column, ...) in a tile, (row, column, ...) of the tile)."""

    def regrouped(plain: Layout) -> Layout:
        modes = list(_divide(plain, tiler))
        split, untouched = modes[: len(tiler)], modes[len(tiler) :]
        within, between = [mode[0] for mode in split], [mode[1] for mode in split]
        return concatenate(concatenate(*within), concatenate(*between, *untouched))

    return _under_any_swizzle(layout, regrouped)


def tile_to_shape(block: AnyLayout, shape: Sequence[int]) -> AnyLayout:
    """Copies of `block`, one after another along the first mode and then the next, that fill `shape`."""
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
