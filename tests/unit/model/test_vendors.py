"""Which cases are another vendor's."""

import pytest

from lanewise import Kernel
from lanewise.kernels.atoms import ATOMS
from lanewise.model import vendors
from lanewise.model.capabilities import FEATURES, OPTIONAL_TYPES, CompilerRange, Needs
from lanewise.support.registry import backend_names, load_backend, static_target

TARGETS = ("sm_80", "gfx942", "dg2", "host:32")
EVERY_TARGET = [target for name in backend_names() for target in load_backend(name).targets().values()]


def applicable_on(able):
    return " ".join(name for name in TARGETS if not vendors.exclude(able, static_target(name)[1]))


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        (Needs(backends=("hip", "host")), "gfx942 host:32"),
        (Needs(backends=("numba-cuda",)), "sm_80"),
        (Needs(min_arch="sm_90a"), "sm_80"),  # a later chip of its own vendor
        (Needs(archs=("gfx1100",)), "gfx942"),
        (Needs(sub_group_size=64), "gfx942 dg2 host:32"),
        (Needs(features=frozenset({"dpas16"})), "dg2"),
        (Needs(compiler=CompilerRange.parse("ptxas>=99")), "sm_80"),
        (Needs(one_of=(Needs(archs=("gfx950",)), Needs(backends=("host",)))), "gfx942 host:32"),
        (Needs(shared_bytes=1 << 30, libraries=("cutlass",), sub_group_size=7), " ".join(TARGETS)),
    ],
)
def test_needs_say_whose_case_it_is(needs, expected):
    assert applicable_on(vendors.meeting(needs)) == expected


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ({"cuda": "x"}, "sm_80 host:32"),
        ({"hip": "x", "opencl": "x"}, "gfx942 dg2 host:32"),
        ({"triton": "file.py:k"}, "sm_80 gfx942"),
        ({"cubin": b"x"}, "sm_80"),
    ],
)
def test_so_do_a_kernels_dialects(sources, expected):
    assert applicable_on(Kernel("k", **sources)._vendors()) == expected


def test_what_a_target_can_run_is_never_another_vendors():
    every = [
        *(Needs(features=frozenset([name])) for name in FEATURES),
        *(Needs(types=frozenset([name])) for name in OPTIONAL_TYPES),
        *(Needs(sub_group_size=size) for size in (4, 8, 16, 32, 64)),
        *{atom.needs for atom in ATOMS.values()},
    ]
    for target in EVERY_TARGET:
        assert not vendors.exclude(vendors.taking(target.dialects[:1]), target)
        assert [
            each for each in every if not each.unmet_by(target) and vendors.exclude(vendors.meeting(each), target)
        ] == []
