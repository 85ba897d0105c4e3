"""The kernels of the regress suite, and inputs that reach their bugs."""

import numpy as np

from lanewise.arguments import Array
from lanewise.capabilities import Needs
from lanewise.kernels.template import Template
from lanewise.kernels.types import S32

# As a kernel spells them.
MIN_MAX = {
    "min_of_negated": "min(min(-x, a), b)",
    "max_of_negated": "max(max(-x, a), b)",
    "min_with_own_negation": "min(min(x, -x), a)",
    "max_with_own_negation": "max(max(x, -x), a)",
}
# One sum in two orders, for groups of N threads. Releases that have mended the first still get the second wrong.
BOUNDS = {"group_first": "N + -N * group + -1 * thread", "thread_first": "N + -1 * thread + -N * group"}


def min_max(form: str, operands: str) -> Template:
    """`a` and `b` come from "memory", or are "shuffled" from the `x` of lanes 1 and 2 away by xor."""
    shuffled = operands == "shuffled"
    needs = Needs(sub_group_size=32, features=frozenset({"shuffle"})) if shuffled else Needs()
    return Template("regress/min_max", needs, expression=MIN_MAX[form], shuffled=shuffled, size=32, type=S32)


def negatable(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """int32 values, small and large, but never the least, whose negation is undefined."""
    most = np.iinfo(np.int32).max
    values = rng.integers(-most, most, shape, np.int32, endpoint=True)
    edges = rng.choice(np.array([0, 1, -1, 5, 9, -9, most, -most], np.int32), shape)
    return np.where(rng.random(shape) < 0.25, edges, values)


def guarded_store(group_size: int, bound: str) -> Template:
    expression = BOUNDS[bound].replace("N", str(group_size))
    return Template("regress/guarded_store", Needs(group_size=group_size), group_size=group_size, bound=expression)
