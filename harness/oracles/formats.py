"""Number formats, NumPy's own and those of ml_dtypes. That is imported late: release 0.7 takes a second to load."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def scalar_called(name: str) -> type[np.generic]:
    """The type with this name in NumPy, or else in ml_dtypes."""
    scalar: type[np.generic] = getattr(np, name, None) or getattr(import_module("ml_dtypes"), name)
    return scalar


def finfo(dtype: DTypeLike) -> Any:
    """As `numpy.finfo`, for the types of ml_dtypes too."""
    return (np if np.issubdtype(dtype, np.floating) else import_module("ml_dtypes")).finfo(dtype)
