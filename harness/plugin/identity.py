"""A case's id and its random numbers: the same from a checkout or a wheel, on any worker and device."""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from lanewise.plugin import OUR_DEVICE

if TYPE_CHECKING:
    import numpy as np

SUITES_CONFIG = "lanewise_suites.ini"


@cache
def suites_root(file: Path) -> Path | None:
    """The folder of the built-in suites, if `file` is one of theirs."""
    return next((folder for folder in file.parents if (folder / SUITES_CONFIG).exists()), None)


def device_parameter(name: str) -> str:
    """What a test's id gains in a run with several devices."""
    return f"device={name}"


def chosen_device(item: pytest.Item) -> str | None:
    """Which device this copy of a test is for, in a run with several."""
    return item.callspec.params.get(OUR_DEVICE) if hasattr(item, "callspec") else None


def case_id(item: pytest.Item) -> str:
    """As the results have it, without the device."""
    path, _, name = item.nodeid.partition("::")
    if root := suites_root(item.path):
        path = item.path.relative_to(root).as_posix()
    if device := chosen_device(item):
        parameter = device_parameter(device)
        name = name.removesuffix(f"[{parameter}]").replace(f"-{parameter}]", "]")
    return f"{path}::{name}"


def generator(case: str, seed: int) -> "np.random.Generator":
    """What the `rng` fixture gives."""
    import numpy as np  # only now, since devices are opened before it loads

    return np.random.default_rng(int.from_bytes(hashlib.sha256(f"{seed} {case}".encode()).digest()[:16]))
