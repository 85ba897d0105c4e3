"""The scalar video instructions whose sweeps in `composed` are known issues.

A waived sweep would hide a new bug in its other forms, so those are swept again here.
"""

from lanewise.cases import cases
from lanewise.kernels.instructions.video import SOUND_FORMS
from lanewise.kernels.ptx_sweeps import catalogue


@cases(
    catalogue.alone,
    family=SOUND_FORMS,
    level=("default", "off"),
    standard=lambda case: case.family.name == "video.vadd.sound" and case.level == "default",
)
def test_sound_forms(device, case):
    case.kernel.check(device)
