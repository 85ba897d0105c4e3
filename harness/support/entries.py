"""Whether a module has the kernel that a test names."""

import re
from collections.abc import Collection

from lanewise.model.errors import Failure, Kind

_MOST_LISTED = 50


def require_entry(entry: str, kernels: Collection[str], kind: Kind = Kind.COMPILE) -> None:
    """Raises a Failure that names the `kernels` that there are."""
    if entry not in kernels:
        more = [f"and {len(kernels) - _MOST_LISTED} others"] * (len(kernels) > _MOST_LISTED)
        listed = ", ".join([*sorted(kernels)[:_MOST_LISTED], *more]) or "none"
        advice = '; declare it extern "C"' * any(_mangles(symbol, entry) for symbol in kernels)
        raise Failure(kind, f"the source has no kernel {entry}; it has {listed}{advice}")


def is_code_of(entry: str, function: str) -> bool:
    """NVIDIA names a function that a kernel calls `$kernel$function`, and SYCL marks or mangles a kernel's name."""
    names = entry, f"__sycl_kernel_{entry}"
    return function in names or function.startswith(f"${entry}$") or any(_mangles(function, name) for name in names)


def _mangles(symbol: str, name: str) -> bool:
    return f"{len(name)}{name}" in symbol and bool(re.match(rf"_Z(\w*\D)?{len(name)}{re.escape(name)}", symbol))
