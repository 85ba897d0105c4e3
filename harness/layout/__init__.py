"""Hierarchical shape-and-stride layouts, in the manner of CuTe."""

from lanewise.layout.core import Layout

__all__ = ["Layout"]
