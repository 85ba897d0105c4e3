"""A write far from the buffers or from shared memory fails its own case, and no other."""

import subprocess
import sys

import pytest

STRAYS = ["16KiB_past", "40KB_before", "1MiB_past", "63MiB_past", "63MiB_before", "copied_from_past_another"]
# As on a GPU that cannot map memory piece by piece.
NO_VIRTUAL_MEMORY = """
import sys
if "lanewise.process.rpc_server" in sys.orig_argv:
    from lanewise.backends.runtimes import cuda_memory
    cuda_memory._VIRTUAL_MEMORY_SUPPORTED = 18  # CU_DEVICE_ATTRIBUTE_INTEGRATED
"""


def kinds(run):
    return {name: case.get("kind", case["status"]) for name, case in run.cases.items()}


def assert_each_fails_alone(run):
    found = kinds(run)
    assert {found.pop(f"test_stray[{stray}-bad]") for stray in STRAYS} <= {"overrun", "crash"}, run.output
    assert list(found.values()) == ["pass"] * (len(STRAYS) + 1), run.output


@pytest.mark.parametrize("name", ["host:32", "sycl:cpu", "cuda"])
def test_a_write_within_64_mib_of_the_buffers_is_caught(project, need, name):
    need(name)
    assert_each_fails_alone(project.run(project.sample("stray_writes"), "--device", name, "--triage", "0"))


def test_it_is_caught_on_a_gpu_with_no_virtual_memory(project, need):
    need("cuda")
    project.write("site/sitecustomize.py", NO_VIRTUAL_MEMORY)
    project.add_to_path("site")
    run = project.run(project.sample("stray_writes"), "--device", "cuda", "--triage", "0")
    assert_each_fails_alone(run)
    assert "about 40000 bytes before argument 2" in run.cases["test_stray[40KB_before-bad]"]["detail"]


@pytest.mark.parametrize("name", ["host:32", "sycl:cpu", "cuda"])
def test_its_replay_folder_fails_too(project, need, name):
    need(name)
    run = project.run(project.sample("stray_writes"), "--device", name, "-k", "1MiB_past and bad")
    folder = project.folder / "out1" / run.cases["test_stray[1MiB_past-bad]"]["replay"]
    assert project.lanewise("replay", folder).code == 1
    script = subprocess.run([sys.executable, folder / "replay.py"], capture_output=True, text=True)
    assert (script.returncode, "outside its outputs" in script.stdout) == (1, True), script.stdout + script.stderr


def test_a_device_without_guard_pages_has_wide_guard_zones(project):
    project.install_stand_in(STANDIN_WRITE_AT="60000")
    run = project.run(project.sample("idle") + "::test_unwritten_and_copied", "--device", "standin", "--triage", "0")
    assert "element 15000 of argument 1" in run.cases["test_unwritten_and_copied"]["detail"]


SHARED = """
import numpy as np
import pytest
from lanewise import Kernel, Out, assert_exact

def kernel(declaration, shared_bytes):
    body = f"{declaration}; int i = threadIdx.x; s[i] = i; if (!i && at) s[at] = 1; __syncthreads(); y[i] = s[i];"
    return Kernel("k", cuda=f'extern "C" __global__ void k(int* y, int at) {{ {body} }}', shared_bytes=shared_bytes)

KERNELS = {"static": kernel("__shared__ int s[32]", 0), "dynamic": kernel("extern __shared__ int s[]", 128)}

@pytest.mark.parametrize("step", ["bad", "good"])
@pytest.mark.parametrize("at", [32, -1, 3000, 20000, 1 << 22])
@pytest.mark.parametrize("memory", KERNELS)
def test_shared(device, memory, at, step):
    (y,) = device.launch(KERNELS[memory], Out(32, np.int32), np.int32(at * (step == "bad")), threads=32)
    assert_exact(y, np.arange(32, dtype=np.int32))
"""


def test_a_write_outside_shared_memory_fails_its_own_case_on_the_host(project, host):
    found = kinds(project.run(project.write("test_s.py", SHARED), "--device", "host:32", "--triage", "0"))
    assert len(found) == 20
    assert {kind for name, kind in found.items() if name.endswith("bad]")} == {"overrun", "crash"}
    assert {kind for name, kind in found.items() if name.endswith("good]")} == {"pass"}
