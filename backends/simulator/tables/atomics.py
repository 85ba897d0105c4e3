"""What each atomic leaves in memory, from what was there and the lane's operands. All are NumPy scalars."""

from collections.abc import Callable
from operator import add, and_, or_, sub, xor
from typing import Any

import numpy as np

ATOMICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("add", "pk_add"), add),
    "sub": sub,
    "rsub": lambda old, a: a - old,
    **dict.fromkeys(("csub", "sub_clamp"), lambda old, a: old - min(old, a)),
    "cond_sub": lambda old, a: old - a if old >= a else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    **dict.fromkeys(("min", "smin", "umin", "min_num"), np.fmin),
    **dict.fromkeys(("max", "smax", "umax", "max_num"), np.fmax),
    "and": and_,
    "or": or_,
    "xor": xor,
    "mskor": lambda old, cleared, set: old & ~cleared | set,
    **dict.fromkeys(("swap", "wrxchg", "storexchg"), lambda old, new: new),
    **dict.fromkeys(("cmpswap", "cmpstore"), lambda old, new, expected: new if old == expected else old),
    "cmpst": lambda old, expected, new: new if old == expected else old,
}
