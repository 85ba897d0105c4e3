"""Building for AMD's targets, with the real hiprtc and no GPU."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise import Kernel
from lanewise.backends.formats import amd_code_object
from lanewise.backends.targets import hardware
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.kernels import memory, mma
from lanewise.kernels.atoms import ATOMS
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.support.registry import static_target

WAVES = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32}
ROCM = Path(os.environ.get("ROCM_PATH") or Path(__file__).parents[4] / ".tools" / "rocm").resolve()


def open_target(name):
    return OfflineTarget(name, *static_target(name), DeviceOptions(Choice(toolchain=ROCM)))


@pytest.fixture(scope="module")
def targets(lacking):
    try:
        opened = {name: open_target(name) for name in WAVES}
    except Unavailable as problem:
        lacking(f"{problem.cause}; run ci/install-rocm")
    yield opened
    for target in opened.values():
        target.close()


@pytest.mark.parametrize(
    ("name", "instruction"),
    [
        ("gfx90a.mfma_f32_4x4x4bf16_1k", "v_mfma_f32_4x4x4bf16_1k"),
        ("gfx942.mfma_f32_4x4x4_16b_bf16", "v_mfma_f32_4x4x4_16b_bf16"),
        ("gfx1100.wmma_i32_16x16x16_iu8.u8.s8", "v_wmma_i32_16x16x16_iu8 neg_lo:[0,1,0]"),
        ("gfx1201.wmma_i32_16x16x32_iu4.s4.u4.clamp", "v_wmma_i32_16x16x32_iu4 neg_lo:[1,0,0] clamp"),
    ],
)
def test_an_instruction_is_found_with_its_modifiers(targets, name, instruction):
    assert targets[name.partition(".")[0]].build(mma.FromRegisters(ATOMS[name]), []) == f"found: {instruction}"


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("gfx942.mfma_f32_16x16x32_fp8_fp8", {"builtin": "mfma_f32_16x16x32_fp8_bf8"}),
        ("gfx1100.wmma_i32_16x16x16_iu8.u8.u8", {"saturates": True}),
    ],
)
def test_another_instruction_in_its_place_fails(targets, name, change):
    with pytest.raises(Failure, match="the machine code has no v_"):
        targets[name.partition(".")[0]].build(mma.FromRegisters(replace(ATOMS[name], name="impostor", **change)), [])


@pytest.mark.parametrize(("arch", "wave"), WAVES.items())
def test_the_code_object_has_the_wave_size_and_shared_memory_that_were_asked_for(targets, arch, wave):
    kernel = memory.barriers(static_kib=24, dynamic_kib=8, threads=128, size=wave)
    built = amd_code_object.kernels(targets[arch].builder.build(kernel).module.content)[kernel.name]
    assert (built.sub_group_size, built.static_shared_bytes) == (wave, 24 << 10)
    targets[arch].build(kernel, [])


def test_less_shared_memory_than_the_kernel_declares_fails(targets):
    kernel = memory.barriers(static_kib=24, dynamic_kib=8, threads=128, size=64)
    kernel.parameters["static_words"] -= 8
    with pytest.raises(Failure, match="uses 24576 bytes of static shared memory, but its machine code has 24544"):
        targets["gfx942"].build(kernel, [])


def staging(dynamic_bytes):
    source = """extern "C" __global__ void k(int* y) {
      __shared__ int staged[8192];
      staged[y[0]] = y[1]; __syncthreads(); y[2] = staged[y[3]]; }"""
    return Kernel("k", hip=source, shared_bytes=dynamic_bytes)


def test_static_shared_memory_must_leave_room_for_the_dynamic(targets):
    targets["gfx942"].build(staging(32768), [])
    with pytest.raises(Failure, match="32768 bytes of static and 32772 of dynamic shared memory, but gfx942 has 65536"):
        targets["gfx942"].build(staging(32772), [])


def test_a_module_loads_whatever_the_gpu_s_xnack_and_sramecc_modes(targets):
    flags = int.from_bytes(targets["gfx942"].builder.build(staging(0)).module.content[48:52], "little")
    any_mode = 1  # of unsupported, any, off and on
    assert (flags >> 8 & 3, flags >> 10 & 3) == (any_mode, any_mode)


def test_a_kernel_built_for_the_other_wave_size_fails(targets):
    kernel = Kernel("k", hip='extern "C" __global__ void k() {}', sub_group_size=32, options="-mwavefrontsize64")
    with pytest.raises(Failure, match="built for waves of 64, but HIP runs gfx1100 with 32") as caught:
        targets["gfx1100"].build(kernel, [])
    assert caught.value.kind is Kind.SUB_GROUP_SIZE


def test_a_chip_that_hiprtc_does_not_know_is_refused_before_it_can_crash(targets):
    if "gfx950" in targets["gfx942"].capabilities.compiler.archs:
        pytest.skip("this hiprtc builds for gfx950")
    with pytest.raises(Unavailable) as caught:
        open_target("gfx950")
    assert caught.value.cause.endswith("but not gfx950")


def test_a_build_is_not_reused_under_other_variables(targets, monkeypatch):
    kernel = Kernel("k", hip='#ifdef STEERED\n#error steered\n#endif\nextern "C" __global__ void k() {}')
    targets["gfx942"].build(kernel, [])
    monkeypatch.setenv("HIPRTC_COMPILE_OPTIONS_APPEND", "-DSTEERED")
    with closing(open_target("gfx942")) as steered, pytest.raises(Failure, match="error: steered"):
        steered.build(kernel, [])
    assert "HIPRTC_COMPILE_OPTIONS_APPEND=-DSTEERED" in steered.capabilities.compiler.build


def test_other_bytes_are_not_taken_for_a_code_object():
    with pytest.raises(Failure, match="not an AMD code object"):
        amd_code_object.kernels(b"BC\xc0\xde")


@pytest.mark.parametrize(
    ("lists", "seen"),
    [
        ({}, True),
        ({"HIP": ""}, False),
        ({"CUDA": "-1"}, False),
        ({"CUDA": "-1", "HIP": "0"}, True),
        ({"ROCR": "", "HIP": "0"}, False),
    ],
)
def test_a_gpu_is_hidden_by_the_variables_that_hip_heeds(project, monkeypatch, lists, seen):
    for owner in ("ROCR", "HIP", "CUDA"):
        monkeypatch.delenv(f"{owner}_VISIBLE_DEVICES", raising=False)
    for owner, value in lists.items():
        monkeypatch.setenv(f"{owner}_VISIBLE_DEVICES", value)
    for name, value in {"vendor": "0x1002", "class": "0x120000", "device": "0x74a1"}.items():
        project.write(f"sys/bus/pci/devices/0000:01:00.0/{name}", value)
    assert hardware.amd_visible(project.folder) is seen
