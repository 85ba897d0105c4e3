"""Hierarchical shape-and-stride layouts, in the manner of CuTe. docs/layouts.md is the guide."""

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
