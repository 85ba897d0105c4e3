from dataclasses import replace

import pytest

from lanewise.build.batches import build_arch, cut
from lanewise.kernels import mma
from lanewise.kernels.atoms import ATOMS
from lanewise.model.architectures import satisfies
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import UsageError
from lanewise.plugin.marker import read_marker

NVRTC = CompilerInfo("nvrtc", "12.10.3", "", "", "")
HOPPER = Capabilities(
    "cuda",
    "sm_90",
    "",
    ("cuda",),
    (32,),
    1 << 16,
    1024,
    frozenset({"f16"}),
    frozenset({"shuffle"}),
    True,
    compiler=NVRTC,
)


@pytest.mark.parametrize(
    ("arch", "least", "runs"),
    [
        ("sm_75", "sm_80", False),
        ("sm_80", "sm_80", True),
        ("sm_100", "sm_80", True),
        ("sm_90", "sm_100", False),
        ("sm_90", "sm_90a", True),
        ("sm_89", "sm_90a", False),
        ("sm_100", "sm_90a", False),
        ("gfx942", "gfx90a", True),
        ("gfx908", "gfx90a", False),
        ("gfx1100", "gfx90a", False),
        ("gfx942", "sm_70", False),
        ("cpu", "sm_70", False),
    ],
)
def test_architectures_compare_as_numbers(arch, least, runs):
    assert satisfies(arch, least) == runs


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({}, None),
        ({"backend": ["cuda", "hip"], "min_arch": "sm_90a", "features": "shuffle", "shared_bytes": 65536}, None),
        ({"compiler": ">=12.9,<13"}, None),
        ({"backend": "sycl"}, "needs back end sycl"),
        ({"min_arch": "sm_100"}, "needs sm_100 or later; the device is cuda/sm_90"),
        ({"sub_group_size": 16}, "needs sub-group size 16; the device offers 32"),
        ({"shared_bytes": 65537}, "needs 65537 bytes of shared memory; the device has 65536"),
        ({"features": ["shuffle", "match"]}, "needs feature match"),
        ({"features": ["f64"]}, "needs type f64"),
        ({"compiler": "<12.9"}, "needs compiler <12.9; this is nvrtc 12.10.3"),
        ({"compiler": "hiprtc>=6"}, "needs compiler hiprtc>=6; this is nvrtc 12.10.3"),
    ],
)
def test_requires(keywords, reason):
    assert read_marker(pytest.mark.requires(**keywords).mark).unmet_by(HOPPER) == reason


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"min_ach": "sm_80"}, "did you mean 'min_arch'"),
        ({"min_arch": "sm80"}, "did you mean 'sm_80'"),
        ({"min_arch": 80}, "unknown architecture 80"),
        ({"features": ["shufle"]}, "did you mean 'shuffle'"),
        ({"backend": "CUDA"}, "did you mean 'cuda'"),
        ({"sub_group_size": "32"}, "one integer"),
        ({"compiler": "nvrct>=12"}, "did you mean 'nvrtc'"),
        ({"compiler": "12.4"}, "not a compiler range"),
    ],
)
def test_a_misspelt_requirement_is_an_error(keywords, words):
    with pytest.raises(UsageError, match=words):
        read_marker(pytest.mark.requires(**keywords).mark)


def test_only_code_that_asks_is_built_for_the_exclusive_architecture():
    assert build_arch(HOPPER, [None, "sm_80"]) == "sm_90"
    assert build_arch(HOPPER, ["sm_80", "sm_90a"]) == "sm_90a"


def test_kernels_for_different_architectures_never_share_a_batch():
    plain, ampere = (mma.FromRegisters(ATOMS[name]) for name in ("fma.m8n4k1.f32.f32.f32", "mma.m16n8k16.f32.f16.f16"))
    assert [batch.kernels for batch in cut([plain, ampere], HOPPER).values()] == [[plain], [ampere]]
    assert list(cut([plain, ampere], replace(HOPPER, arch="sm_75"))) == [plain.name]
