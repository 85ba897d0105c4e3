"""Built-in kernels at each optimisation level."""

from dataclasses import replace

import pytest

from lanewise.backends.targets import amd as amd_targets
from lanewise.backends.targets import host as host_targets
from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.kernels import warp
from lanewise.kernels.template import LEVELS
from lanewise.model.errors import UsageError

KERNEL = warp.numbering(32)
HOPPER = nvidia_targets.capabilities("sm_90")


def test_each_level_has_a_name_of_its_own():
    assert len({KERNEL.at(level).name for level in LEVELS}) == len(LEVELS)
    assert KERNEL.at("off").at("low").name == KERNEL.at("low").name
    assert KERNEL.at("off").at("default").name == KERNEL.name


@pytest.mark.parametrize(
    ("device", "offered"),
    [
        (HOPPER, LEVELS),
        (replace(HOPPER, arch="sm_80", chip="sm_90", assembler="driver"), ("default",)),
        (amd_targets.capabilities("gfx1100"), LEVELS),
        (intel_targets.targets()["pvc"], ("default", "off")),
        (host_targets.capabilities(32), ("default", "off")),
    ],
)
def test_a_level_changes_the_options_or_else_skips(device, offered):
    assert tuple(level for level in LEVELS if KERNEL.at(level)._unmet_by(device) is None) == offered
    assert len({KERNEL.at(level)._source(device, device.arch).options for level in offered}) == len(offered)


def test_an_unknown_level_is_refused():
    with pytest.raises(UsageError, match="optimisation level"):
        KERNEL.at("of")
