"""Skip a test on devices that lack something that it needs.

The reason for the skip names what is missing. The marker applies only to tests that use Lanewise's `device` fixture. An
unknown keyword or name is a usage error.

Parameters
----------
backend : str or list of str, optional
    The back ends that can run the test, such as `"cuda"` or `["cuda", "hip"]`. The simulator counts as `"hip"`.
min_arch : str, optional
    The oldest architecture that can run the test, such as `"sm_80"` or `"gfx90a"`. Later architectures of the same line
    also run it. `"sm_90a"` means compute capability 9.0 only, and the test's kernels are compiled for `sm_90a`.
sub_group_size : int, optional
    A sub-group size that the device must offer.
shared_bytes : int, optional
    The amount of shared memory that one group must be able to use.
features : str or list of str, optional
    What the device must support. The sub-group builtins are `shuffle`, `ballot`, `vote`, `lane_mask`, `match`, `reduce`
    and `scan`. The kinds of launch are `cluster` and `cooperative`. The types are `f16`, `bf16`, `f64` and `long` (the
    C++ type that is distinct from `long long`). Intel's features are `block_io`, `shared_block_io`, `block_io32`,
    `block_2d`, `dpas8`, `dpas16`, `dpas_tf32` and `matrix_offsets`; see docs/intel.md.
compiler : str, optional
    A range of releases, such as `"nvrtc>=12.4,<13"`. The name can be any stage of the chain, such as `ptxas`. A range
    without a name, such as `">=12.4"`, refers to the device's default compiler, and the test is skipped under any other
    compiler.

Examples
--------
>>> needs_ampere = pytest.mark.requires(min_arch="sm_80", features=["bf16"])
"""

from contextlib import suppress
from typing import Any

import pytest

from lanewise.model import architectures
from lanewise.model.capabilities import FEATURES, OPTIONAL_TYPES, CompilerRange, Needs
from lanewise.model.errors import Unavailable, UsageError, unknown
from lanewise.support.registry import backend_names, load_backend

NEEDS = pytest.StashKey[tuple[Needs, ...]]()  # which just the tests that use our device have
_KEYWORDS = ("backend", "min_arch", "sub_group_size", "shared_bytes", "features", "compiler")


def read_marker(mark: pytest.Mark) -> Needs:
    """Raises UsageError for a mistake in it."""
    if mark.args:
        raise UsageError(f"requires accepts only keyword arguments: {', '.join(_KEYWORDS)}")
    for keyword in sorted(mark.kwargs.keys() - set(_KEYWORDS)):
        raise unknown("requires keyword", keyword, _KEYWORDS)
    given = {keyword: value for keyword, value in mark.kwargs.items() if value is not None}
    features = _names("feature", given.get("features", ()), (*FEATURES, *OPTIONAL_TYPES))
    return Needs(
        backends=_backends(given.get("backend", ())),
        min_arch=architectures.checked(given["min_arch"]) if "min_arch" in given else None,
        sub_group_size=_count("sub_group_size", given, least=1),
        shared_bytes=_count("shared_bytes", given, least=0) or 0,
        types=frozenset(features).intersection(OPTIONAL_TYPES),
        features=frozenset(features).intersection(FEATURES),
        compiler=CompilerRange.parse(given["compiler"]) if "compiler" in given else None,
    )


def _backends(given: Any) -> tuple[str, ...]:
    """No device reports a simulator's name, so a test that needed it would always skip."""
    names = _names("back end", given, backend_names())
    for name in names:
        with suppress(Unavailable):
            if real := load_backend(name).simulates:
                raise UsageError(f"{name} devices run the code of {real}, so write backend={real!r}")
    return names


def _names(what: str, given: Any, known: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, list | tuple | set | frozenset) else (given,)
    for name in names:
        if name not in known:
            raise unknown(what, name, known)
    return names


def _count(keyword: str, given: dict[str, Any], *, least: int) -> int | None:
    if keyword not in given:
        return None
    if not hasattr(value := given[keyword], "__index__") or value < least:
        raise UsageError(f"{keyword} must be one integer of at least {least}, not {value!r}")
    return int(value)
