"""nvcc, ptxas, clang and hipcc as stages, called directly."""

import os
import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import pytest

from lanewise.backends.compilers import cuda_options, releases
from lanewise.backends.compilers.clang import Clang
from lanewise.backends.compilers.hipcc import Hipcc
from lanewise.backends.compilers.hiprtc import Hiprtc
from lanewise.backends.compilers.nvcc import Nvcc
from lanewise.backends.compilers.nvrtc import Nvrtc
from lanewise.backends.compilers.ptxas import Ptxas
from lanewise.model.errors import Failure, Kind, State, Unavailable, UsageError
from lanewise.model.kernel import Origin, Source
from lanewise.model.stages import Product, StageOptions, Unit
from lanewise.support.locations import located

HIPCC = Path(os.environ.get("LANEWISE_TESTS_HIPCC") or Path(__file__).parents[4] / ".tools/hipcc/usr")
STAGES = {
    "nvrtc": (Nvrtc, None, "ptx", "sm_90a"),
    "nvcc": (Nvcc, None, "ptx", "sm_90a"),
    "clang": (Clang, None, "ptx", "sm_90a"),
    "ptxas": (Ptxas, None, "cubin", "sm_90a"),
    "hiprtc": (Hiprtc, None, "hsaco", "gfx942"),
    "clang-hip": (Clang, None, "hsaco", "gfx950"),
    "hipcc": (Hipcc, HIPCC, "hsaco", "gfx90a"),
}
FRONT_ENDS, PROGRAMS = ["nvrtc", "nvcc", "clang"], ["nvcc", "clang", "clang-hip", "hipcc"]
ARITHMETIC = """
namespace { __device__ float total; }
extern "C" __global__ void k(float* a) {
  if constexpr (true) a[0] = a[1] * a[2] + a[3];
  a[4] = a[5] / a[6];
  total += a[7];
}
"""
MFMA = """
typedef float four __attribute__((ext_vector_type(4)));
extern "C" __global__ void k(four* a, float x) {
  __shared__ four held[64];
  held[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x4f32(x, x, a[threadIdx.x], 0, 0, 1);
  __syncthreads();
  a[threadIdx.x] = held[63 - threadIdx.x];
}
"""


@cache
def made(name):
    """With the environment that it has set, as in a process of its own."""
    kind, toolchain, gives, _ = STAGES[name]
    with mock.patch.dict(os.environ):
        try:
            return kind(StageOptions(toolchain, gives)), dict(os.environ)
        except Unavailable as error:
            if error.state is not State.NOT_INSTALLED or os.environ.get("LANEWISE_TESTS_NEED_EVERYTHING"):
                raise
            pytest.skip(str(error))


@pytest.fixture(autouse=True)
def own_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield


def stage(name):
    found, environment = made(name)
    os.environ.update(environment)
    return found


def unit(name, text, *options):
    return Unit("hip" if "hip" in name else "cuda", STAGES[name][3], text, ("k",), options)


def build(name, text, *options):
    return Product.of(stage(name).compile(unit(name, text, *options))).binary


def paste(name, given, source, output):
    command = stage(name).command(given, source, output)
    assert "/" not in command[0]
    Path(source).write_text(given.text)
    path = f"{Path(stage(name).describe().path).parent}:{os.environ['PATH']}"
    subprocess.run(command, check=True, env={**os.environ, "PATH": path})
    return Path(output).read_bytes()


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_describes_itself(name):
    info = stage(name).describe()
    assert info.name == name.removesuffix("-hip")
    assert re.fullmatch(r"\d+\.\d+\.\d+", info.version)
    assert STAGES[name][3].replace("sm_90a", "sm_90") in info.archs
    assert info.reusable == (name != "hipcc")
    assert info.ptx == "" if "hip" in name else float(info.ptx) >= 8.7


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_defaults_and_floating_point_options_are_nvrtcs(name):
    def arithmetic(*options):
        ptx = build(name, ARITHMETIC, *options).decode()
        assert ptx.rstrip().endswith("}")
        return set(re.findall(r"\b(?:fma|div)\.\S+", ptx))

    assert arithmetic() == {"fma.rn.f32", "div.rn.f32"}
    assert arithmetic("--fmad=false", "--ftz=true") == {"div.rn.ftz.f32"}
    assert arithmetic("--use_fast_math") - {"div.approx.ftz.f32", "div.full.ftz.f32"} == {"fma.rn.ftz.f32"}


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_dot_products_are_instructions_under_any_headers(name):
    calls = "a[0] = __dp4a(a[1], a[2], a[3]); a[4] = __dp2a_hi(unsigned(a[5]), unsigned(a[6]), 7u);"
    ptx = build(name, f'extern "C" __global__ void k(int* a) {{ {calls} }}').decode()
    assert re.findall(r"dp\da\S+|\.extern", ptx) == ["dp4a.s32.s32", "dp2a.hi.u32.u32"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_headers_are_found_from_the_current_folder_and_the_command_does_the_same(name):
    Path("inc").mkdir()
    for file, text in {"near.h": "#define A 1", "inc/far.h": "#define B 2", "first.h": "#define C 3"}.items():
        Path(file).write_text(text + "\n")
    text = '#include "near.h"\n#include <far.h>\nconstexpr int d[] = {D};\nstatic_assert(A + B + C == d[1]);'
    first = "--include=first.h" if "hip" in name else "--pre-include=first.h"
    given = unit(name, text + ARITHMETIC, "-Iinc", first, "-DD=5,6")
    assert stage(name).compile(given) == paste(name, given, "kernel.cu", "kernel.out")


@pytest.mark.parametrize("name", PROGRAMS)
def test_debug_builds_hold_no_path_and_are_equal(name, tmp_path, monkeypatch):
    options = ("-O0", "-g") if "hip" in name else ("-Xptxas=-O1", "-G", "-Xptxas=-O0")
    text = f"{ARITHMETIC}\n__device__ char file[] = __FILE__;"
    first = build(name, text, *options)
    (tmp_path / "another").mkdir()
    monkeypatch.chdir(tmp_path / "another")
    assert build(name, text, *options) == first
    binary = first if "hip" in name else build("ptxas", first.decode(), *options)
    assert not re.findall(rb"/tmp/[ -~]*|/usr/[ -~]*|lanewise[ -~]*", binary)


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_error_names_the_users_file_and_line(name, tmp_path):
    text = "\n\n__global__ void k() { missing(); }"
    with pytest.raises(Failure) as caught:
        build(name, text)
    failure = located(caught.value, Source("cuda", "", "k", text, origin=Origin(tmp_path / "mine.cu")), tmp_path)
    assert failure.kind is Kind.COMPILE
    assert re.match(r"\w+: mine\.cu(\(3\)|:3:).*missing", failure.detail)
    assert "lanewise-" not in failure.detail


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_unknown_option_is_refused(name):
    with pytest.raises(Failure, match="no-such-option"):
        build(name, ARITHMETIC, "--no-such-option")


def test_ptxas_takes_its_own_options_and_keeps_its_line_numbers(tmp_path):
    ptx = build("clang", ARITHMETIC).decode()
    given = replace(unit("ptxas", ptx, "-DX", "-Xptxas=-O1", "--ptxas-options", "-O0"), dialect="ptx")
    cubin = stage("ptxas").compile(given).binary
    assert cubin == paste("ptxas", given, "kernel.ptx", "kernel.cubin")
    assert cubin != build("ptxas", ptx)
    assert "FFMA" in stage("ptxas").disassemble(cubin)["k"]
    with pytest.raises(Failure) as caught:
        build("ptxas", ptx.replace("fma.rn", "fmb.rn"))
    failure = located(caught.value, Source("cuda", "", "k", ARITHMETIC, origin=Origin(Path("mine.cu"))), tmp_path)
    line = ptx[: ptx.index("fma.rn")].count("\n") + 1
    assert f"kernel.ptx, line {line};" in failure.detail


@pytest.mark.parametrize(
    ("options", "front_end", "assembler"),
    [
        ("-Xptxas=-O1 -Xptxas -O0,-v", "", "-v -O0"),
        ("-Xptxas=-O1 --device-debug", "-G", "-g"),
        (
            "--maxrregcount 32 --fmad=false -D A=1 --include-path=x",
            "-fmad=false -DA=1 -Ix",
            "-maxrregcount=32 -fmad=false",
        ),
        ("-mllvm -G -lineinfo", "-mllvm -G -lineinfo", "-lineinfo"),
    ],
)
def test_options_go_to_their_stage(options, front_end, assembler):
    split = cuda_options.split(unit("nvcc", "", *options.split()))
    assert (split.front_end, split.assembler) == (front_end.split(), assembler.split())


def test_nvccs_variables_are_part_of_it(monkeypatch):
    plain = stage("nvcc").describe()
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-ftz=true")
    steered = Nvcc(StageOptions(None, "ptx")).describe()
    assert steered.variables == ("NVCC_APPEND_FLAGS",)
    assert steered.support_sha256 != plain.support_sha256
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-Xptxas=-O0")
    with pytest.raises(Unavailable, match="options for ptxas"):
        Nvcc(StageOptions(None, "ptx"))


@pytest.mark.parametrize("name", ["clang-hip", "hipcc"])
def test_the_listing_has_modifiers(name):
    listing = stage(name).disassemble(build(name, MFMA))
    assert {"v_mfma_f32_16x16x4_f32 blgp:1", "v_mfma_f32_16x16x4f32 blgp:1"} & listing["k"]


def test_llvm_objdump_and_comgr_agree():
    module = build("hiprtc", MFMA)
    ours, theirs = stage("clang-hip").disassemble(module), stage("hiprtc").disassemble(module)
    assert (ours, vars(ours)) == (theirs, vars(theirs))


@pytest.mark.parametrize("kind", [Nvcc, Ptxas, Clang, Hipcc])
def test_an_empty_toolchain_is_not_replaced_by_the_installed_one(kind, tmp_path):
    with pytest.raises(Unavailable, match=re.escape(f"under {tmp_path}")):
        kind(StageOptions(tmp_path, "ptx"))


def test_releases_pin_their_wheels():
    assert {"nvidia-nvvm==13.0.88", "nvidia-cuda-cccl>=13,<13.1"} < set(releases.nvcc("13.0.88"))
    assert releases.ptxas("12.9.86") == ["nvidia-cuda-nvcc-cu12==12.9.86"]
    with pytest.raises(UsageError, match="no wheel before CUDA 13"):
        releases.nvcc("12.9.86")
