"""Sub-group operations. The last axis of every array is the lane.

`teams` labels the lanes that call an operation together, with the same mask; ABSENT marks those that do not
call it. An absent lane keeps its own value, or gets 0 where the result is a mask or a truth value.
"""

from typing import Any

import numpy as np

from lanewise.model.arguments import Array

ABSENT = -1
_COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def as_mask(flags: Array) -> Array:
    """Booleans along the last axis, as the bits of one integer."""
    return np.asarray((flags.astype(np.uint64) << np.arange(flags.shape[-1], dtype=np.uint64)).sum(-1, dtype=np.uint64))


def peers(teams: Array) -> Array:
    """At [..., lane, other]: whether `other` is in the mask of `lane`."""
    return np.asarray(_equal_pairs(teams) & (teams != ABSENT)[..., None])


def shuffle(op: str, values: Array, operand: Any, width: int, teams: Array, *, clamps: bool) -> tuple[Array, Array]:
    """What each lane receives, and whether that is defined.

    Lanes fall into segments of `width`. A lane whose source lies outside its segment keeps its own value if the
    dialect `clamps` (CUDA, HIP), except that xor may read from an earlier segment. OpenCL leaves it undefined.
    """
    lane = np.arange(values.shape[-1])
    start = lane - lane % width
    source = {"idx": start + operand % width, "up": lane - operand, "down": lane + operand, "xor": lane ^ operand}[op]
    in_reach = (source < start + width) & ((source >= start) | (op == "xor"))
    absent = teams == ABSENT
    source, values, teams = np.broadcast_arrays(np.where(in_reach & ~absent, source, lane), values, teams)
    defined = absent | ((np.take_along_axis(teams, source, -1) == teams) & (in_reach | clamps))
    return np.take_along_axis(values, source, -1), defined


def ballot(votes: Array, teams: Array) -> Array:
    """For each lane, the mask of the lanes in its team whose vote is not zero."""
    return as_mask(peers(teams) & (votes != 0)[..., None, :])


def vote_any(votes: Array, teams: Array) -> Array:
    """For each lane, whether some vote in its team is not zero."""
    return np.asarray(ballot(votes, teams) != 0)


def vote_all(votes: Array, teams: Array) -> Array:
    """For each lane, whether it takes part and no vote in its team is zero."""
    return np.asarray((ballot(votes, teams) == as_mask(peers(teams))) & (teams != ABSENT))


def match_any(keys: Array, teams: Array) -> Array:
    """For each lane, the mask of the lanes in its team whose key has the same bits."""
    return as_mask(peers(teams) & _equal_pairs(keys.view(f"u{keys.dtype.itemsize}")))


def match_all(keys: Array, teams: Array) -> tuple[Array, Array]:
    """The team's mask where all its keys agree and else 0, and the predicate that says which."""
    mask = as_mask(peers(teams))
    agree = (match_any(keys, teams) == mask) & (teams != ABSENT)
    return np.where(agree, mask, np.uint64(0)), agree


def lane_mask(which: str, size: int) -> Array:
    """The lanes that are lt, le, eq, ge or gt each lane."""
    relation = {"lt": np.less, "le": np.less_equal, "eq": np.equal, "ge": np.greater_equal, "gt": np.greater}[which]
    return as_mask(relation(np.arange(size), np.arange(size)[:, None]))


def combine(op: str, form: str, values: Array, teams: Array) -> Array:
    """A `reduce`, or an `inclusive` or `exclusive` scan. Floating-point values must make every order exact."""
    size = values.shape[-1]
    span = {
        "reduce": np.ones((size, size), bool),
        "inclusive": np.tri(size, dtype=bool),
        "exclusive": np.tri(size, k=-1, dtype=bool),
    }
    terms = np.where(peers(teams) & span[form], values[..., None, :], identity(op, values.dtype))
    return np.where(teams == ABSENT, values, _COMBINE[op].reduce(terms, axis=-1, dtype=values.dtype))


def identity(op: str, dtype: np.dtype[Any]) -> np.generic:
    """The value that leaves any other unchanged under `op`."""
    least, most = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    every_bit = most if dtype.kind == "u" else -1
    neutral: np.generic = dtype.type({"mul": 1, "min": most, "max": least, "and": every_bit}.get(op, 0))
    return neutral


def _equal_pairs(values: Array) -> Array:
    return np.asarray(values[..., :, None] == values[..., None, :])
