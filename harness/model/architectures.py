"""Architecture names, compared as numbers: as text, sm_100 would sort before sm_80."""

import re
from typing import NamedTuple

from lanewise.model.errors import unknown

# Every NVIDIA architecture, with the most KiB of shared memory that a group can opt in to.
# From `max_shared_memory_per_block_optin` in CCCL's arch_traits.h, and for sm_72 from cuda_occupancy.h.
SM_SHARED_KIB = {
    **{50: 48, 52: 48, 53: 48, 60: 48, 61: 48, 62: 48},
    **{70: 96, 72: 96, 75: 64},
    **{80: 163, 86: 99, 87: 163, 88: 99, 89: 99},
    **{90: 227, 100: 227, 103: 227, 107: 227, 110: 227},
    **{120: 99, 121: 99},
}
NVIDIA = (*(f"sm_{sm}" for sm in SM_SHARED_KIB), *(f"sm_{sm}a" for sm in SM_SHARED_KIB if sm >= 90))
AMD = tuple(f"gfx{number}" for number in (908, "90a", 942, 950, 1030, 1100, 1101, 1102, 1151, 1200, 1201))


class Rank(NamedTuple):
    """An architecture's line of chips, and its place in that line."""

    family: str
    number: int
    exclusive: bool = False  # the "a" of sm_90a: instructions that no other chip has


def rank(arch: str) -> Rank:
    """Parse a name such as sm_90a or gfx942. Any other name is a family of its own."""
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
