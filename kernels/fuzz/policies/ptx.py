"""The policy for PTX: two to five forms or families, mostly of one width, and about half of them everyday ones."""

import re
from collections import defaultdict
from functools import cache
from math import isqrt

from lanewise.kernels.fuzz.constructs import TYPES
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.fuzz.policies.style import Family, Style, draw_constructs, draw_sources
from lanewise.kernels.fuzz.program import BUILT_IN
from lanewise.kernels.operations import PTX, Operation

LENGTHS = (8, 10, 12, 16)  # in statements

_WIDTHS = (32, 32, 32, 32, 32, 32, 64, 64, 16, 16)
# An assembler has most of its rules for what front ends emit most.
_EVERYDAY = """
    add add add sub sub mul.lo mad.lo neg abs min max and and or xor not shl shl shr shr selp setp cvt addc subc
""".split()  # noqa: SIM905
_GROUPS = {"arithmetic": 7, "bits": 11, "carry": 4, "compare": 3, "convert": 6, "predicate": 2, "float": 3}
_OTHER_GROUPS = 2  # the weight of each
# These become long routines, which take five times as long to assemble.
_COSTLY = {f"ptx.{name}" for name in ("div", "rem", "sqrt", "rcp", "fns")}
_COUNTS = {"shl": (1,), "shr": (1,), "shf": (2,), "bfe": (1, 2), "bfi": (2, 3), "bmsk": (0, 1), "szext": (1,)}
_KINDS = {name: f"b{type.bits}" if type.is_integer else name for name, type in TYPES.items()}
_BUILT_IN = (*BUILT_IN, "thread", "thread", "%laneid")

_INTEGER = r"[bsu](16|32|64)"
_TYPE = re.compile(r"(b?f|[bsu])\d+(x2)?|pred")
_MODIFIERS = {"setp": r"\.(eq|ne|lt|le|gt|ge)", "cvt": r"\.[su]\d+", "addc": r"(\.zero)?", "subc": r"(\.zero)?"}
# The plainest ways from one kind of register to another.
_CONVERSION = re.compile(
    r"ptx\.(cvt\.[su]\d\d\.[su]\d\d|mov\.(b\d\d\.f\d\d|f\d\d\.b\d\d)|selp\.[bf]\d\d|cvt\.f64\.f32"
    r"|(setp\.(eq|ne|lt|ge)|cvt\.rn\.f(32|64))\.([su]\d\d|f32|f64)|cvt\.rzi\.[su]\d\d\.f(32|64))"
)


def draw_style(rng: RandomStream) -> Style:
    """The choices for one program."""
    width, theme = rng.pick(_WIDTHS), rng.pick(_groups())
    families = []
    for slot in range(rng.pick((2, 3, 3, 4, 4, 5))):
        its_width = width if rng.chance(0.9) else rng.pick(_WIDTHS)
        group = theme if rng.chance(0.3) else rng.pick(_groups())
        rare = _rare(its_width).get(group, ())
        # A group that has hardly anything of this width would give the same few forms time and again.
        if rng.chance(0.45 if slot else 0.9) or not rng.chance(len(rare) / 8):
            family = _everyday(rng.pick(_EVERYDAY), its_width) or _everyday("sub", its_width)
        else:
            family = rng.pick(rare)
        families.append(family if rng.chance(0.5) else [rng.pick(family)])
    has_halves = any(family[0].group == "half" for family in families)
    return Style(
        families,
        draw_sources(rng, *["half", "half"] * has_halves),
        draw_constructs(rng, control=rng.chance(0.2), arrays=rng.chance(0.1)),
        types=(TYPES[f"s{width}"], TYPES[f"u{width}"]),
        comparisons=_everyday("setp", width),
        folding=[row for stem in ("add", "sub", "xor", "or", "mov") for row in _everyday(stem, None)],
        built_in=_BUILT_IN,
        kinds=_KINDS,
        conversions=_conversions(),
        counts=lambda operation: _COUNTS.get(operation.family.removeprefix("ptx."), ()),
    )


def _has_width(row: Operation, width: int) -> bool:
    widths = {type.bits for type in (row.result, *row.operands[:2])}
    return width in widths or widths == {1}


@cache
def _groups() -> list[str]:
    groups = dict.fromkeys(row.group for row in PTX)
    return [group for group in groups for _ in range(_GROUPS.get(group, _OTHER_GROUPS))]


@cache
def _everyday(stem: str, width: int | None) -> Family:
    name = re.compile(rf"ptx\.{stem}{_MODIFIERS.get(stem, '')}\.{_INTEGER}")
    return [
        row
        for row in PTX
        if name.fullmatch(row.name) and (not width or width in (row.operands[0].bits, row.result.bits))
    ]


@cache
def _rare(width: int) -> dict[str, list[Family]]:
    """By group, the families of the other forms. One is listed more often the more forms it has, but not in step."""
    everyday = {row for stem in [*_EVERYDAY, "mov"] for row in _everyday(stem, None)}
    families = defaultdict(list)
    for row in PTX:
        if row not in everyday and _has_width(row, width):
            # Those that stay within the width can follow one another, and so are a family of their own.
            families[row.group, row.family, row.result.bits == row.operands[0].bits].append(row)
    by_group: dict[str, list[Family]] = defaultdict(list)
    for (group, family, stays), rows in families.items():
        weight = 1 if family in _COSTLY else (1 + isqrt(len(rows)) // 2) * (1 + stays)
        by_group[group] += [_balanced(rows)] * weight
    return by_group


def _balanced(rows: list[Operation]) -> Family:
    """So that a form is not crowded out by others' variants, each first modifier is listed about as often."""
    alike = defaultdict(list)
    for row in rows:
        _, _, first, *_ = words = row.name.split(".")
        is_variant = not _TYPE.fullmatch(words[-1])  # as with a fixed operand
        alike[_TYPE.sub("", first), is_variant].append(row)
    most = max(map(len, alike.values()))
    return [row for each in alike.values() for row in each * (most // len(each))]


@cache
def _conversions() -> dict[tuple[str, str], Family]:
    conversions: dict[tuple[str, str], list[Operation]] = defaultdict(list)
    for row in PTX:
        if _CONVERSION.fullmatch(row.name):
            conversions[_KINDS[row.operands[-1].name], _KINDS[row.result.name]].append(row)
    return dict(conversions)
