"""The scalar video instructions of the PTX sweeps, without the kinds of form that known bugs of ptxas spoil."""

from fnmatch import fnmatchcase

from lanewise.kernels.operations import Operation
from lanewise.kernels.ptx_sweeps.catalogue import FAMILIES, Family

_MNEMONICS = ("vadd", "vsub", "vabsdiff", "vmin", "vshl", "vshr", "vmad", "vset")
# By the names of docs/findings.md: video_merge, video_saturation, video_product twice, and video_comparison.
_SPOILT = ("*.r_h1*", "*.u32.?32.u32.sat*", "vmad*.u32*.sat*", "vmad.u32*.shr*", "vset.s32.s32.??.m*")


def _is_sound(form: Operation) -> bool:
    return not any(fnmatchcase(form.name, f"ptx.{pattern}") for pattern in _SPOILT)


SOUND_FORMS = tuple(
    Family(f"{each.name}.sound", tuple(filter(_is_sound, each.forms)))
    for each in FAMILIES
    if each.name.removeprefix("video.") in _MNEMONICS
)
