"""The NVIDIA architectures that can be built for, with the real NVRTC and nvdisasm."""

from contextlib import closing

import pytest

from lanewise.backends import CUDA
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.kernels import mma
from lanewise.kernels.atoms import ATOMS
from lanewise.model import architectures
from lanewise.model.errors import Unavailable
from lanewise.support.registry import static_target

F16, FP8, S4 = (f"mma.{name}" for name in ("m16n8k16.f32.f16.f16", "m16n8k32.f32.e4m3.e4m3", "m16n8k64.s32.s4.s4"))


@pytest.fixture(scope="module")
def known_to_nvrtc(lacking):
    try:
        with closing(OfflineTarget("sm_80", *static_target("sm_80"), DeviceOptions())) as target:
            return target.capabilities.compiler.archs
    except Unavailable as problem:
        lacking(problem.cause)


@pytest.mark.parametrize(("name", "kib"), [("sm_88", 99), ("sm_107", 227), ("sm_110", 227), ("sm_110a", 227)])
def test_shared_memory_is_what_a_group_can_opt_in_to(name, kib):
    assert static_target(name)[1].shared_bytes == kib * 1024


def test_each_architecture_that_a_test_can_require_is_a_target_from_volta_on():
    too_old = {"sm_50", "sm_52", "sm_53", "sm_60", "sm_61", "sm_62"}
    assert set(nvidia_targets.targets()) == set(architectures.NVIDIA) - too_old


@pytest.mark.parametrize(
    ("name", "machine_code"),
    [
        ("sm_88", {F16: "found: HMMA.16816.F32", S4: "found: IMMA.16864.S4.S4"}),
        ("sm_107", {F16: "found: HMMA.16816.F32", FP8: "expanded into: HMMA.16816.F32"}),
        ("sm_110", {F16: "found: HMMA.16816.F32", FP8: "expanded into: HMMA.16816.F32"}),
    ],
)
def test_atoms_become_the_chip_s_instructions(known_to_nvrtc, lacking, name, machine_code):
    if name not in known_to_nvrtc:
        lacking(f"this NVRTC does not build for {name}")
    with closing(OfflineTarget(name, *static_target(name), DeviceOptions())) as target:
        assert {atom: target.build(mma.FromRegisters(ATOMS[atom]), []) for atom in machine_code} == machine_code


def test_a_gpu_that_is_newer_than_nvrtc_is_a_fault_of_the_set_up(known_to_nvrtc):
    chip = nvidia_targets.capabilities("sm_990")
    assert chip.features == nvidia_targets.capabilities("sm_121").features
    with pytest.raises(Unavailable, match=f"{known_to_nvrtc[-1]}, but not sm_990"):
        OfflineTarget("sm_990", CUDA, chip, DeviceOptions())
