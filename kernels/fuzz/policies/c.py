"""The policy for CUDA, HIP and OpenCL programs that have control flow, arrays and parameters."""

from functools import cache

from lanewise.kernels.fuzz.constructs import TYPES
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.fuzz.policies.released import pools
from lanewise.kernels.fuzz.policies.style import Family, Style, draw_constructs, draw_sources
from lanewise.kernels.fuzz.program import PLACES
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.types import F32, F64, INTEGERS, S32, S64, U32

LENGTHS = (12, 16, 20)  # in statements

# How often each pool gives a family.
_SHARES = {
    "everyday": (1, 1, 0.6, 0.3),
    "integer": (0.4,),
    "packed": (0.15,),
    "floating": (0.15, 0.15),
    "collective": (0.1,),
}
_KINDS = {name: name if type in (F32, F64) else "integer" for name, type in TYPES.items()}
_COUNTS = {"shl": (1,), "shr": (1,), "rotate": (1,), "field": (1, 2)}


def draw_style(rng: RandomStream, dialect: str, size: int) -> Style:
    """The choices for one program."""
    types = [rng.pick((*INTEGERS, S32, S32, U32, U32)) for _ in range(rng.pick((1, 2)))]
    families: list[Family] = []
    for pool, shares in _SHARES.items():
        for family in (rng.pick(pools(dialect, size)[pool]) for share in shares if rng.chance(share)):
            families.append([each for each in family if each.result in types] or family)
    control, arrays = rng.pick(((True, False), (False, True), (True, True), (True, True)))
    compared = [f"{sign}{type.bits}" for sign in "su" for type in types]
    return Style(
        families,
        draw_sources(rng),
        draw_constructs(rng, control=control, arrays=arrays),
        types,
        comparisons=[OPERATIONS[f"{test}.{type}"] for test in ("eq", "ne", "lt", "ge") for type in compared],
        folding=[OPERATIONS[f"{family}.{type}"] for family in ("add", "sub", "xor") for type in types],
        built_in=PLACES,
        kinds=_KINDS,
        conversions=_conversions(),
        counts=lambda operation: _COUNTS.get(operation.family, ()),
    )


@cache
def _conversions() -> dict[tuple[str, str], Family]:
    conversions: dict[tuple[str, str], Family] = {}
    for type in (F32, F64):
        conversions["integer", type.name] = [OPERATIONS[f"to_float.{each}.{type}"] for each in (S32, U32, S64)]
        conversions[type.name, "integer"] = [OPERATIONS[f"to_bits.{type}"], OPERATIONS[f"to_int.{type}.s32"]]
    return conversions
