"""Lanewise: do the kernels compute the right bits?

PYTEST_DONT_REWRITE: `lanewise run` has imported this before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise.execute.compare import assert_exact, assert_within
    from lanewise.execute.device import Device
    from lanewise.model.arguments import InOut, Out, Pointer, Struct
    from lanewise.model.kernel import Kernel

__all__ = ["Device", "InOut", "Kernel", "Out", "Pointer", "Struct", "assert_exact", "assert_within"]

# Every pytest run on the machine imports this package for its plugin, so names load on first use.
_HOMES = {
    "Device": "execute.device",
    "InOut": "model.arguments",
    "Kernel": "model.kernel",
    "Out": "model.arguments",
    "Pointer": "model.arguments",
    "Struct": "model.arguments",
    "assert_exact": "execute.compare",
    "assert_within": "execute.compare",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
        return getattr(import_module(f"lanewise.{_HOMES[name]}"), name)
