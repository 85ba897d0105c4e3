"""The composed suite's kernels over lanes and barriers: the idioms of real code."""

from typing import Any

from lanewise.cases import Filter
from lanewise.kernels.template import LEVELS, Template
from lanewise.kernels.types import U32, Type
from lanewise.kernels.warp import SIZES, SUB_GROUPS
from lanewise.model.capabilities import Needs

MOST_ROUNDS = 3  # of `live`


def everywhere(typical: Filter) -> dict[str, Any]:
    """For `cases`: every sub-group size and optimisation level, and the tiers.

    The standard tier has the `typical` variants at all of them, and the others only at size 32, optimised.
    """
    return {
        "size": SIZES,
        "level": LEVELS,
        "standard": lambda case: typical(case) or (case.size, case.level) == (32, "default"),
        "smoke": lambda case: typical(case) and (case.size, case.level) == (32, "default"),
    }


def butterfly(op: str, term: str, type: Type, route: str, size: int, level: str) -> Template:
    """A reduction by shuffles: "xor", or "down" and then a broadcast."""
    return _idiom("butterfly", size, level, op=op, term=term, type=type, route=route)


def computed_masks(teams: str, op: str, type: Type, size: int, level: str) -> Template:
    """Each team of lanes reduces its values, and then counts its lanes that are below the result."""
    return _idiom("computed_masks", size, level, teams=teams, op=op, type=type)


def two_levels(op: str, type: Type, sub_groups: int, size: int, level: str) -> Template:
    """A reduction within each sub-group, and then across the sub-groups of a group."""
    return _idiom("two_levels", size, level, sub_groups=sub_groups, op=op, type=type)


def scan(form: str, op: str, type: Type, size: int, level: str) -> Template:
    """Running totals under `op` across the lanes of a sub-group."""
    return _idiom("scan", size, level, form=form, op=op, type=type)


def arg_extremes(type: Type, by: str, packing: str, size: int, level: str) -> Template:
    """A shuffle moves one key or index "apart", or in one word a "key_pair", or a "key_and_index"."""
    return _idiom("arg_extremes", size, level, type=type, by=by, packing=packing)


def bitonic(type: Type, order: str, size: int, level: str, stable: bool = False) -> Template:
    """The "negated" order is descending too: an ascending sort between two negations."""
    return _idiom("bitonic", size, level, type=type, order=order, stable=stable, cost=4)


def stable_bitonic(type: Type, order: str, size: int, level: str) -> Template:
    """A bitonic sort that keeps equal keys in their order."""
    return bitonic(type, order, size, level, stable=True)


def register_sort(type: Type, order: str, keys: int, level: str) -> Template:
    """Each thread sorts its own keys by odd-even transposition."""
    return Template("composed/register_sort", Needs(types=type.gates), type=type, order=order, keys=keys).at(level)


def compact(scope: str, type: Type, size: int, level: str) -> Template:
    """Each sub-group or group moves the negative items of its row to the front, in order."""
    return _idiom("compact", size, level, "ballot", scope=scope, type=type)


def histogram(type: Type, digit_bits: int, size: int, level: str) -> Template:
    """The counting pass of a radix sort, with no atomics."""
    return _idiom("histogram", size, level, type=type, digit_bits=digit_bits)


def branched_shuffle(by: str, branch: str, op: str, type: Type, size: int, level: str) -> Template:
    """A shuffle in a branch that whole groups or sub-groups take."""
    return _idiom("branched_shuffle", size, level, by=by, branch=branch, op=op, type=type)


def live(control: str, type: Type, values: int, size: int, level: str) -> Template:
    """Each thread keeps `values` values in use across barriers."""
    cost = 3 + values // 8
    return _idiom(
        "live", size, level, None, control=control, type=type, values=values, most_rounds=MOST_ROUNDS, cost=cost
    )


def _idiom(
    template: str,
    size: int,
    level: str,
    feature: str | None = "shuffle",
    *,
    type: Type,
    sub_groups: int = SUB_GROUPS,
    cost: int = 2,
    **parameters: Any,
) -> Template:
    features = frozenset([feature] if feature else [])
    needs = Needs(sub_group_size=size, group_size=sub_groups * size, types=type.gates, features=features)
    parameters |= {"size": size, "sub_groups": sub_groups, "type": type, "word": U32}
    return Template(f"composed/{template}", needs, cost=cost, **parameters).at(level)
