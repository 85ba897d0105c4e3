"""Which cases the library suite has, and where they skip."""

from collections import Counter
from dataclasses import replace
from functools import cache
from importlib import import_module

import pytest

from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.library import cute
from lanewise.model.capabilities import CompilerInfo
from lanewise.support.registry import static_target
from lanewise.support.suite_names import suites_folder

BOTH = {"cccl": "3.0.1", "cutlass": "4.2.0.0"}


@cache
def rows(files="*"):
    paths = sorted(suites_folder().glob(f"library/test_{files}.py"))
    tests = (test for path in paths for test in vars(import_module(f"lanewise.suites.library.{path.stem}")).values())
    return [row for test in tests if hasattr(test, "lanewise_cases") for row in test.lanewise_cases.rows("full")]


def hopper(name="nvrtc", version="13.0.88", libraries=BOTH):
    return replace(static_target("sm_90")[1], compiler=CompilerInfo(name, version, "", "", "", libraries=libraries))


def reasons(files, device):
    return {row.parameters.kernel._unmet_by(device) for row in rows(files)}


def test_it_is_large_and_only_a_sample_is_in_the_standard_tier():
    kernels = {tier: {row.parameters.kernel for row in rows() if row.tier == tier} for tier in ("smoke", "standard")}
    assert (len({row.parameters.kernel.name for row in rows()}) >= 200, kernels["smoke"]) == (True, set())
    assert 0 < len({kernel.name for kernel in kernels["standard"]}) <= 32


def test_each_kernel_has_a_text_of_its_own():
    device = hopper()
    kernels = {row.parameters.kernel.name: row.parameters.kernel for row in rows("[cw]*")}
    texts = {kernel._source(device, "sm_90a").body.replace(name, "") for name, kernel in kernels.items()}
    assert len(texts) == len(kernels)


@pytest.mark.parametrize(("release", "broken"), [("4.2.0.0", 8), ("4.5.0", 0)])
def test_on_hopper_only_atoms_that_cutlass_lacks_are_skipped(release, broken):
    device = hopper(libraries=BOTH | {"cutlass": release})
    skipped = {row.parameters.atom for row in rows("[cw]*") if row.parameters.kernel._unmet_by(device)}
    assert Counter((atom.a.bits, atom.product) for atom in skipped) == Counter({(1, "xor"): 2, (4, "multiply"): broken})


@pytest.mark.parametrize(
    ("files", "device", "reason"),
    [
        ("cute_copy", hopper(libraries={"cccl": "3.0.1"}), "install Lanewise with its cutlass extra"),
        ("cub_*", hopper(libraries={}), "install Lanewise with its cuda13, cuda12 or nvrtc extra"),
        ("[cw]*", hopper(version="12.4.127"), "needs NVRTC 12.9 or later"),
        ("[cw]*", static_target("gfx942")[1], "needs back end cuda"),
        ("*", static_target("host:32")[1], "needs back end"),
        ("*", static_target("pvc")[1], "needs back end"),
    ],
)
def test_a_skip_names_what_is_missing(files, device, reason):
    assert [each for each in reasons(files, device) if reason not in str(each)] == []


def test_an_early_nvcc_is_not_taken_for_an_early_nvrtc():
    assert reasons("cub_*", hopper("nvcc", "12.4.131")) == {None}


@pytest.mark.parametrize(
    ("atom", "operation"),
    [
        ("mma.m8n8k4.col.row.f32.f16.f16", "SM70_8x8x4_F32F16F16F32_NT"),
        ("mma.m16n8k8.f32.f16.f16", "SM75_16x8x8_F32F16F16F32_TN"),
        ("mma.m8n8k16.s32.s8.s8.satfinite", "SM80_8x8x16_S32S8S8S32_TN_SATURATE"),
        ("mma.m16n8k256.s32.b1.b1.and", "SM80_16x8x256_S32U1U1S32_TN_ANDPOPC"),
        ("mma.m16n8k16.f32.e4m3.e4m3", None),
    ],
)
def test_atoms_get_cutes_names(atom, operation):
    assert cute.operation(ATOMS[atom]) == operation
