"""The kernels of the layout suite, and the layouts that they are tried on. Each has two modes."""

from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.template import Template
from lanewise.kernels.types import Type
from lanewise.layout import (
    Layout,
    Swizzle,
    SwizzledLayout,
    complement,
    composition,
    concatenate,
    divide,
    product,
    tile,
    tile_to_shape,
)
from lanewise.model.capabilities import Needs

THREADS = 128
_ROW_MAJOR = Layout((24, 20), (20, 1))
_STRIDED = Layout((3, 4), (2, 24))

LAYOUTS: dict[str, Layout | SwizzledLayout] = {
    "column_major": Layout((8, 4)),
    "row_major": Layout((8, 4), (4, 1)),
    "crosswise": composition(Swizzle(3, 3, 3), Layout((128, 64), (64, 1))),
    "congruous": composition(Swizzle(3, 3, 4), Layout((128, 64))),
    "padded": Layout((33, 17), (19, 1)),
    "nested": Layout(((2, 3), (5, (2, 7))), ((1, 10), (2, (210, 30)))),
    "broadcast": Layout(((4, 3), 6), ((0, 6), 1)),
    "vnni": Layout(((4, 8), 16), ((1, 64), 4)),
    "composed": composition(_ROW_MAJOR, Layout((8, (3, 10)), (3, (1, 48)))),
    "complemented": concatenate(_STRIDED, complement(_STRIDED, 288)),
    "divided": divide(_ROW_MAJOR, (Layout(4, 2), 5)),
    "tiled": tile(_ROW_MAJOR, (8, 4)),
    "product": product(Layout((2, 5), (5, 1)), Layout((3, 4), (4, 1))),
    "swizzled_blocks": tile_to_shape(composition(Swizzle(2, 3, 3), Layout((8, 32), (32, 1))), (24, 96)),
    "fragment": ATOMS["mma.m16n8k32.s32.s8.s8"].fragments["a"].layout,
}


def offsets(layout: str, index: Type, size: int) -> Template:
    """Each thread works out one offset from an index, and one from a coordinate, in integers of type `index`."""
    needs = Needs(sub_group_size=size, group_size=THREADS)
    return Template("layout/offsets", needs, layout=LAYOUTS[layout], index=index, size=size)


def round_trip(layout: str, type: Type, size: int) -> Template:
    """One group puts a matrix into shared memory through the layout, shows that memory, and reads the matrix back."""
    chosen = LAYOUTS[layout]
    needs = Needs(sub_group_size=size, group_size=THREADS, shared_bytes=chosen.cosize * type.dtype.itemsize)
    columns = chosen.offsets().shape[1]
    return Template("layout/round_trip", needs, cost=2, layout=chosen, type=type, size=size, columns=columns)
