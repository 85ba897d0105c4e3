"""Which SYCL device a name means, and the ways by which OpenCL C reaches it."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from lanewise.backends.runtimes import dpctl_launch, sycl_devices
from lanewise.backends.targets import hardware
from lanewise.model.errors import Failure, Kind, Unavailable
from lanewise.model.interface import Launch

TESTS = """
    import numpy as np
    from lanewise import Kernel, Out, assert_exact

    SWAP = '''__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global int* y) {
        int mine = get_local_id(0);
    #if defined(BUG) && defined(__OPTIMIZE__) || !defined(cl_khr_fp64) || defined(cl_amd_media_ops)
        mine = 0;
    #endif
        y[get_local_id(0)] = sub_group_shuffle_xor(mine, 1);
    }'''

    def check(device, **how):
        (y,) = device.launch(Kernel("k", **{"opencl": SWAP} | how), Out(16, np.int32), threads=16)
        assert_exact(y, np.arange(16, dtype=np.int32) ^ 1)

    def test_right(device): check(device, sub_group_size=16)
    def test_optimiser(device): check(device, options="-DBUG")
    def test_syntax(device): check(device, opencl="kernel void k() { nonsense; }")
    def test_unlinked(device): check(device, opencl="int nowhere(); kernel void k(global int* y) { *y = nowhere(); }")
    def test_option(device): check(device, options="-cl-nonsense")
    def test_size(device): check(device, sub_group_size=8)
"""


def device(backend, kind):
    return SimpleNamespace(
        backend=SimpleNamespace(name=backend), device_type=SimpleNamespace(name=kind), is_gpu=kind == "gpu"
    )


CPU, OTHER = device("opencl", "cpu"), device("cuda", "gpu")
ON_OPENCL, ON_LEVEL_ZERO = ([device(backend, "gpu") for _ in range(2)] for backend in ("opencl", "level_zero"))


@pytest.fixture(autouse=True)
def unfiltered(monkeypatch):
    for name in ("ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK"):
        monkeypatch.delenv(name, raising=False)


def test_two_gpus_on_two_back_ends_are_two_devices():
    devices = [*ON_LEVEL_ZERO, OTHER, CPU, *ON_OPENCL]
    assert sycl_devices.selectors(devices) == ["gpu", "1", "cpu"]
    meant = {"": ON_OPENCL[0], "gpu": ON_OPENCL[0], "1": ON_OPENCL[1], "level-zero": ON_LEVEL_ZERO[0], "cpu-spirv": CPU}
    assert all(sycl_devices.choose(devices, selector) is device for selector, device in meant.items())


def test_level_zero_serves_where_opencl_is_hidden_or_there_is_a_mask(monkeypatch):
    assert sycl_devices.choose(ON_LEVEL_ZERO, "1") is ON_LEVEL_ZERO[1]
    monkeypatch.setenv("ZE_AFFINITY_MASK", "1")
    devices = [ON_LEVEL_ZERO[1], CPU, *ON_OPENCL]
    assert sycl_devices.selectors(devices) == ["gpu", "cpu"]
    assert sycl_devices.choose(devices, "gpu") is ON_LEVEL_ZERO[1]
    with pytest.raises(Unavailable, match="check that ZE_AFFINITY_MASK=1 does not hide it"):
        sycl_devices.choose(devices, "2")
    assert os.environ["ZE_AFFINITY_MASK"] == "1"


@pytest.mark.parametrize(
    ("selector", "wanted"),
    [
        ("", True),
        ("level_zero:0", True),
        ("*:cpu;*:gpu", True),
        ("!opencl:*", True),
        ("*:cpu", False),
        ("!*:gpu", False),
    ],
)
def test_a_gpu_that_the_user_hid_is_not_required(monkeypatch, selector, wanted):
    monkeypatch.setattr(hardware, "intel_visible", lambda: True)
    monkeypatch.setenv("ONEAPI_DEVICE_SELECTOR", selector)
    assert sycl_devices.visible_gpu() == ("sycl:gpu" if wanted else None)


def test_the_users_selector_is_not_overridden(project, need):
    need("sycl:cpu")
    project.environment["ONEAPI_DEVICE_SELECTOR"] = "level_zero:*"
    run = project.run(project.write("test_k.py", TESTS), "--device", "sycl:cpu")
    assert (run.code, "ONEAPI_DEVICE_SELECTOR=level_zero:* does not hide it" in run.output) == (6, True), run.output


def check_outcomes(run):
    kinds = {name.removeprefix("test_"): case.get("kind") for name, case in run.cases.items()}
    failures = {"optimiser": "mismatch", "size": "sub_group_size"}
    assert kinds == {"right": None, **failures, **dict.fromkeys(("syntax", "unlinked", "option"), "compile")}, (
        run.output
    )
    assert run.cases["test_optimiser"]["triage"]["optimiser_off"] == "passes"
    for name, words in (("syntax", "'nonsense'"), ("unlinked", "nowhere"), ("option", "-cl-nonsense")):
        assert words in run.cases[f"test_{name}"]["detail"]


def test_the_cpu_device_by_way_of_spirv(project, need):
    need("sycl:cpu")
    run = project.run(project.write("test_k.py", TESTS), "--device", "sycl:cpu-spirv")
    check_outcomes(run)
    (described,) = run.lines[0]["devices"]
    assert (described["target"], described["route"]) == ("sycl/cpu", "opencl+spirv")
    assert described["compiler"]["front_ends"][0]["name"] == "opencl-clang"
    folder = project.folder / "out1" / run.cases["test_optimiser"]["replay"]
    assert (folder / "module.spv").exists()
    again = project.lanewise("replay", folder)
    assert (again.code, "now: opencl-clang" in again.output) == (1, True), again.output


def test_opencl_c_compiles_for_a_gpu_with_no_images(project, need):
    need("sycl:cpu")
    project.write(
        "bare.py",
        """
        from lanewise.backends.compilers import opencl_clang
        from lanewise.backends.runtimes import sycl_devices
        from lanewise.support import spirv
        from lanewise.model.stages import Unit

        front_end = opencl_clang.OpenclClang(sycl_devices.cpu_runtime(None), ["cl_khr_fp16"], ["__opencl_c_int64"])
        print(spirv.entries(front_end.to_spirv(Unit("opencl", "gpu", "kernel void k() {}", ("k",), ())))[0].symbol)
        """,
    )
    assert project.module("bare").output == "k\n"


@pytest.fixture
def on_level_zero(project, need):
    need("sycl:cpu")
    project.write("test_k.py", TESTS)
    (project.folder / "site").mkdir()
    shutil.copy(Path(__file__).parents[3] / "samples" / "level_zero.py", project.folder / "site" / "sitecustomize.py")
    project.add_to_path("site")
    return project


def test_level_zero_gets_spirv_and_its_twins_extensions(on_level_zero):
    run = on_level_zero.run("test_k.py", "--device", "sycl:gpu")
    check_outcomes(run)
    (described,) = run.lines[0]["devices"]
    compiler = described["compiler"]
    assert (described["route"], compiler["name"], compiler["version"]) == (
        "level_zero+spirv",
        "ze_intel_gpu",
        "1.6.33276",
    )
    assert "shuffle" in described["features"]
    assert set((on_level_zero.folder / "site" / "options").read_text().split()) == {"-ze-opt-disable"}


def test_a_gpu_with_no_twin_is_refused_rather_than_guessed_at(on_level_zero):
    on_level_zero.environment["GPU_NAME"] = "Arc"
    run = on_level_zero.run("test_k.py", "--device", "sycl:level-zero")
    assert (run.code, "does not list Arc, so Lanewise cannot find out" in run.output) == (6, True), run.output


def test_an_error_that_dpctl_only_prints_fails_the_launch(monkeypatch, capfd):
    """A kernel that never ran leaves an InOut as it was, which may be just what the test expects."""
    memory = SimpleNamespace(copy_from_host=lambda _: None, copy_to_host=lambda _: None)
    binding = SimpleNamespace(MemoryUSMDevice=lambda *_, **__: memory)
    monkeypatch.setattr(dpctl_launch, "importlib", SimpleNamespace(import_module=lambda name: binding))
    monkeypatch.setenv("DPCTL_VERBOSITY", "none")
    queue = SimpleNamespace(submit=lambda *_: os.write(2, b"[WARN] DEVICE_LOST in DPCTLEvent_Wait at /event.cpp:68\n"))
    queue.sycl_device = SimpleNamespace(is_cpu=False, sycl_platform=SimpleNamespace(name="Intel"))
    kernel = SimpleNamespace(compile_sub_group_size=16, work_group_size=64, num_args=0)
    with pytest.raises(Failure, match=r"while k ran: DEVICE_LOST$") as caught:
        dpctl_launch.run(queue, kernel, None, Launch("k", (1, 1, 1), (16, 1, 1), 0, 16, (), bytearray(8), ((0, 8),)))
    assert caught.value.kind is Kind.CRASH
