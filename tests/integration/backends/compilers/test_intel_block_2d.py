"""2D block IO under an ocloc that has it, which brings its own C library, and under one that does not."""

from contextlib import closing
from pathlib import Path

import pytest

from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.kernels.block_2d import SHAPES, block_2d
from lanewise.model.errors import Failure, Unavailable
from lanewise.support.registry import static_target

TOOLS = (Path(__file__).parents[4] / ".tools").resolve()


@pytest.fixture
def target(lacking):
    def opened(name, release):
        if not (TOOLS / release / "usr/bin/ocloc").exists():
            lacking(f"there is no such ocloc; ci/install-{release} gets it")
        return closing(OfflineTarget(name, *static_target(name), DeviceOptions(Choice(toolchain=TOOLS / release))))

    return opened


def test_the_message_is_found_and_another_in_its_place_fails(target):
    transform = block_2d("read_transform", SHAPES["read_transform"][0])
    impostor = block_2d("prefetch", SHAPES["prefetch"][0])
    impostor._opcode = block_2d("read", SHAPES["prefetch"][0])._opcode
    with target("bmg", "intel-driver") as bmg:
        assert bmg.build(transform, []) == "found: load_block2d.ugm.d8v.a64"
        with pytest.raises(Failure, match=r"(?s)the machine code has no .*it has .*d8.a64 to null"):
            bmg.build(impostor, [])


def test_an_old_release_skips_the_builtins_and_refuses_the_later_chips(target):
    with target("pvc", "ocloc") as pvc:
        reason = block_2d("read", SHAPES["read"][0])._unmet_by(pvc.capabilities)
    assert reason.startswith("needs the builtins for 2d_block_io, which ocloc 22.43")
    with pytest.raises(Unavailable, match="builds for pvc, dg2, but not bmg"):
        target("bmg", "ocloc")
