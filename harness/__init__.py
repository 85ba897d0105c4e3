"""Lanewise: do the kernels compute the right bits?

PYTEST_DONT_REWRITE: `lanewise run` has imported this before pytest starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lanewise.arguments import InOut, Out
    from lanewise.checks.compare import assert_exact, assert_within
    from lanewise.kernel import Kernel
    from lanewise.runtime.device import Device

__all__ = ["Device", "InOut", "Kernel", "Out", "assert_exact", "assert_within"]

# Every pytest run on the machine imports this package for its plugin, so names load on first use.
_HOMES = {
    "Device": "runtime.device",
    "InOut": "arguments",
    "Kernel": "kernel",
    "Out": "arguments",
    "assert_exact": "checks.compare",
    "assert_within": "checks.compare",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'lanewise' has no attribute {name!r}")
        return getattr(import_module(f"lanewise.{_HOMES[name]}"), name)
