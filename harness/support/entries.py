"""Whether a module has the kernel that a test names."""

import re
from collections.abc import Collection

from lanewise.model.errors import Failure, Kind

_MOST_LISTED = 50


def require_entry(entry: str, kernels: Collection[str], kind: Kind = Kind.COMPILE) -> None:
    """Raises a Failure that names the `kernels` that there are."""
    if entry not in kernels:
        raise Failure(kind, no_such_kernel(entry, kernels).detail)


def no_such_kernel(entry: str, kernels: Collection[str], holder: str = "the source", log: str = "") -> Failure:
    """For a name that means none of `kernels`, or several. That is the test's fault, and no compiler's."""
    more = [f"and {len(kernels) - _MOST_LISTED} others"] * (len(kernels) > _MOST_LISTED)
    listed = ", ".join([*sorted(kernels)[:_MOST_LISTED], *more]) or "none"
    ambiguous = any(kernel.startswith((f"{entry}(", f"{entry}<")) for kernel in kernels)
    fault = f"{entry} could mean several kernels; {holder}" if ambiguous else f"{holder} has no kernel {entry}; it"
    return Failure(Kind.LAUNCH, f"{fault} has {listed}\n{log}".strip())


def is_code_of(entry: str, function: str) -> bool:
    """NVIDIA names a function that a kernel calls `$kernel$function`, and SYCL marks or mangles a kernel's name."""
    names = entry, f"__sycl_kernel_{entry}"
    return function in names or function.startswith(f"${entry}$") or any(_mangles(function, name) for name in names)


def _mangles(symbol: str, name: str) -> bool:
    return f"{len(name)}{name}" in symbol and bool(re.match(rf"_Z(\w*\D)?{len(name)}{re.escape(name)}", symbol))
