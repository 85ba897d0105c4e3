"""What each atomic leaves in memory, from what was there and the lane's operands. All are NumPy scalars."""

from collections.abc import Callable
from operator import add, and_, or_, sub, xor
from typing import Any

from lanewise.backends.simulator.tables.floats import extreme, is_signalling, nowhere

Function = Callable[..., Any]


def _of_either(of_integers: Function, of_floats: Function) -> Function:
    return lambda old, a: of_floats(old[None], a[None])[0] if old.dtype.kind == "f" else of_integers(old, a)


ATOMICS: dict[str, Function] = {
    **dict.fromkeys(("add", "pk_add"), add),
    "sub": sub,
    "rsub": lambda old, a: a - old,
    **dict.fromkeys(("csub", "sub_clamp"), lambda old, a: old - min(old, a)),
    "cond_sub": lambda old, a: old - a if old >= a else old,
    "inc": lambda old, limit: 0 if old >= limit else int(old) + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else int(old) - 1,
    **dict.fromkeys(("smin", "umin"), min),
    **dict.fromkeys(("smax", "umax"), max),
    "min": _of_either(min, extreme(is_signalling, least=True)),
    "max": _of_either(max, extreme(is_signalling, least=False)),
    "min_num": _of_either(min, extreme(nowhere, least=True)),
    "max_num": _of_either(max, extreme(nowhere, least=False)),
    "and": and_,
    "or": or_,
    "xor": xor,
    "mskor": lambda old, cleared, set: old & ~cleared | set,
    **dict.fromkeys(("swap", "wrxchg", "storexchg"), lambda old, new: new),
    **dict.fromkeys(("cmpswap", "cmpstore"), lambda old, new, expected: new if old == expected else old),
    "cmpst": lambda old, expected, new: new if old == expected else old,
}
