"""`lanewise.layout` describes where the elements of an array are stored, in the manner of CuTe.

A layout is a function from coordinates to offsets. The oracle calls it on NumPy arrays, and the kernel uses the same
function as a C expression.

The functions of this module make layouts from other layouts. Several accept a *tiler*. A tiler is either one layout,
which applies to the whole, or a sequence with one layout for each mode. In a tiler, an integer `n` means `Layout(n)`.

Examples
--------
>>> row_major = Layout((4, 8), (8, 1))
>>> row_major(2, 3), row_major(np.arange(4), 1)
(19, array([ 1,  9, 17, 25]))
>>> row_major.expression("row", "column")
'(row * 8 + column)'
"""

from lanewise.layout.algebra import coalesce, complement, composition, concatenate, divide, product, tile, tile_to_shape
from lanewise.layout.core import Layout, Swizzle, SwizzledLayout

__all__ = [
    "Layout",
    "Swizzle",
    "SwizzledLayout",
    "coalesce",
    "complement",
    "composition",
    "concatenate",
    "divide",
    "product",
    "tile",
    "tile_to_shape",
]
