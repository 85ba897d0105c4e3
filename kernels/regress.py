"""The kernels of the regress suite. Each holds one expression: among many, a bug may not show."""

from dataclasses import replace

from lanewise.build.batches import BATCH_COST
from lanewise.kernels.template import Template
from lanewise.kernels.types import F32, S8, S16, S32, U8, U16, U32, Type
from lanewise.kernels.warp import SUB_GROUPS
from lanewise.model.capabilities import Needs

# As a kernel spells them.
MIN_MAX = {
    "min_of_negated": "min(min(-x, a), b)",
    "max_of_negated": "max(max(-x, a), b)",
    "min_with_own_negation": "min(min(x, -x), a)",
    "max_with_own_negation": "max(max(x, -x), a)",
}
# Ways to say N * group + thread <= L, for groups of N threads. Releases that have mended one still get another wrong.
BOUNDS = {
    "group_first": "L + -N * group + -1 * thread >= 0",
    "thread_first": "L + -1 * thread + -N * group >= 0",
    "subtracted": "L - N * group - thread >= 0",
    "strict": "L + 1 + -N * group + -1 * thread > 0",
    "mirrored": "-L + N * group + thread <= 0",
    "two_sided": "-1 * thread >= N * group - L",
    "direct": "N * group + thread <= L",
}
PACKED_CONSTANTS = {"small": 0x0003_0005, "twins": 0x0001_0001, "negative": 0x80FD_FF85}
KEPT_TYPES = {
    "low": U16,
    "signed_low": S16,
    "byte": U8,
    "signed_byte": S8,
    "high": U16,
    "masked_low": U32,
    "masked_high": U32,
    "whole": U32,
}


def min_max(form: str, operands: str) -> Template:
    """`a` and `b` come from "memory", or are "shuffled" from the `x` of lanes 1 and 2 away by xor."""
    shuffled = operands == "shuffled"
    needs = Needs(sub_group_size=32, features=frozenset({"shuffle"})) if shuffled else Needs()
    return Template("regress/min_max", needs, expression=MIN_MAX[form], shuffled=shuffled, size=32, type=S32)


def nested(type: Type, outer: str, inner: str, terms: str, nesting: str) -> Template:
    """`inner` of two terms is the "left" or "right" operand of `outer`, or the left one "negated"."""
    needs = Needs(types=type.gates)
    return Template("regress/nested", needs, type=type, outer=outer, inner=inner, terms=terms, nesting=nesting)


def packed(op: str, parts: int, operands: str, constant: str, kept: str, stored: str) -> Template:
    """CUDA's __v{op}{parts}, of whose word only some is `kept`. In `operands`, c is the constant."""
    return Template(
        "regress/packed",
        Needs(),
        op=op,
        parts=parts,
        part=packed_part(op, parts),
        operands=operands,
        constant=PACKED_CONSTANTS[constant],
        kept=kept,
        kept_type=KEPT_TYPES[kept],
        stored_type=stored_type(kept, stored),
    )


def stored_type(kept: str, stored: str) -> Type:
    """The type in which a kernel writes out a value that it kept as `kept`."""
    return {"as_is": KEPT_TYPES[kept], "widened": S32, "converted": F32}[stored]


def packed_part(op: str, parts: int) -> Type:
    """The type of each of the 2 or 4 parts of a word, which is signed if `op` ends in s."""
    return {2: (U16, S16), 4: (U8, S8)}[parts][op.endswith("s")]


def fma_butterfly(type: Type, form: str, barriers: int) -> Template:
    """A sum and a difference that share a product, written in the given `form`."""
    return Template("regress/fma_butterfly", Needs(types=type.gates), type=type, form=form, barriers=barriers)


def lane_mask_use(size: int, which: str, use: str, level: str) -> Template:
    """A kernel that computes with one of the masks of lanes below, at or above its own."""
    needs = Needs(sub_group_size=size, group_size=SUB_GROUPS * size)
    if use == "ranked":
        needs = replace(needs, features=frozenset({"ballot"}))
    return Template("regress/lane_mask_use", needs, size=size, which=which, use=use).at(level)


def guarded_store(group_size: int, bound: str, type: Type = S32, limit: str = "constant", after: str = "") -> Template:
    """L is the group's size, as a "constant", or else an "argument".

    One such kernel can spoil the next, so it has a module to itself, but for one with the bound that it comes `after`.
    """

    def guard(bound: str) -> str:
        size = str(group_size)
        return BOUNDS[bound].replace("N", size).replace("L", size if limit == "constant" else "limit")

    return Template(
        "regress/guarded_store",
        Needs(group_size=group_size),
        cost=BATCH_COST,
        group_size=group_size,
        type=type,
        guard=guard(bound),
        neighbour=after and guard(after),
    )


def stored_by_some(op: str, type: Type, size: int, level: str) -> Template:
    """Every lane shuffles, and all but the grid's last store what they got."""
    needs = Needs(sub_group_size=size, features=frozenset({"shuffle"}))
    return Template("regress/stored_by_some", needs, op=op, type=type, size=size).at(level)
