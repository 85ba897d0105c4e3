"""Architecture names, compared as numbers: as text, sm_100 would sort before sm_80."""

import re
from typing import NamedTuple

from lanewise.errors import unknown

_SM = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121)
NVIDIA = (*(f"sm_{number}" for number in _SM), *(f"sm_{number}a" for number in _SM if number >= 90))
AMD = tuple(f"gfx{number}" for number in (908, "90a", 942, 950, 1030, 1100, 1101, 1102, 1151, 1200, 1201))


class Rank(NamedTuple):
    family: str
    number: int
    exclusive: bool = False  # the "a" of sm_90a: instructions that no other chip has


def rank(arch: str) -> Rank:
    if found := re.fullmatch(r"sm_(\d+)(a?)", arch):
        return Rank("sm", int(found[1]), exclusive=bool(found[2]))
    if found := re.fullmatch(r"gfx(\d+)([0-9a-f]{2})", arch):
        # CDNA (gfx9) and RDNA (gfx10 on) are separate lines: neither includes the other.
        major = int(found[1])
        return Rank("cdna" if major == 9 else "rdna", major * 256 + int(found[2], 16))
    return Rank(arch, 0)


def satisfies(arch: str, least: str) -> bool:
    """Whether a chip of `arch` runs code that needs `least`."""
    have, need = rank(arch), rank(least)
    if have.family != need.family:
        return False
    return have.number == need.number if need.exclusive else have.number >= need.number


def checked(arch: str) -> str:
    """`arch`, if a user may name it."""
    if arch not in NVIDIA + AMD:
        raise unknown("architecture", arch, NVIDIA + AMD)
    return arch
