"""The `hip` device through CuPy's real ROCm wheel and the real hiprtc, on a stand-in for the HIP runtime.

This checks the calls that the adapter makes, and what it makes of errors. It says nothing of AMD's runtime or GPUs.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[4] / ".tools"
ROCM = Path(os.environ.get("ROCM_PATH") or TOOLS / "rocm")
WHEEL = TOOLS / "cupy-rocm"

# The offsets are those of hipDeviceProp_tR0600. A launch plays the kernel `add` below, whatever was compiled.
# It has no room for an allocation of just over 16 MiB.
RUNTIME = r"""
#include <stdlib.h>
#include <string.h>
static int faulted;
int hipGetDeviceCount(int* count) { *count = atoi(getenv("STAND_IN_GPUS")); return *count ? 0 : 100; }
int hipGetDevice(int* index) { return *index = 0; }
int hipSetDevice(int index) { return 0; }
int hipGetLastError(void) { return 0; }
int hipRuntimeGetVersion(int* version) { *version = 70000000; return 0; }
int hipDriverGetVersion(int* version) { *version = 70151803; return 0; }
const char* hipGetErrorName(int status) { return status == 700 ? "hipErrorIllegalAddress" : "hipErrorOther"; }
const char* hipGetErrorString(int status) { return "from the stand-in"; }
int hipGetDevicePropertiesR0600(char* properties, int index) {
  memset(properties, 0, 1472);
  strcpy(properties, "stand-in");
  *(size_t*)(properties + 296) = 65536;
  *(int*)(properties + 308) = atoi(getenv("STAND_IN_WAVE"));
  *(int*)(properties + 320) = 1024;
  strcpy(properties + 1160, getenv("STAND_IN_ARCH"));
  return 0;
}
int hipMalloc(void** at, size_t size) { return size > 1 << 24 && size < 1 << 25 ? 2 : !(*at = malloc(size)); }
int hipMemGetInfo(size_t* available, size_t* total) { *available = *total = 1 << 30; return 0; }
int hipFree(void* address) { free(address); return 0; }
int hipMemcpy(void* to, const void* from, size_t size, int kind) { memcpy(to, from, size); return 0; }
int hipCtxGetCurrent(void** context) { *context = &faulted; return 0; }
int hipModuleLoadData(const void** module, const void* image) { *module = image; return memcmp(image, "\177ELF", 4); }
int hipModuleUnload(void* module) { return 0; }
int hipModuleGetFunction(char** function, void* module, const char* name) {
  *function = strdup(name);
  return strcmp(name, "absent") ? 0 : 500;
}
int hipModuleLaunchKernel(const char* name, int gx, int gy, int gz, int tx, int ty, int tz, int shared, void* stream,
                          void** arguments) {
  if (!strcmp(name, "refused")) return 701;
  if (!strcmp(name, "empty")) return 0;
  if ((faulted = !strcmp(name, "faults"))) return 0;
  unsigned long long *x = *(void**)arguments[0], *y = *(void**)arguments[2];
  for (int at = 0; at < gx * gy * gz * tx * ty * tz; ++at) y[at] = x[at] + *(unsigned long long*)arguments[1] + shared;
  return 0;
}
int hipModuleLaunchCooperativeKernel(const char* name, int gx, int gy, int gz, int tx, int ty, int tz, int shared,
                                     void* stream, void** arguments) {
  return gx > 2 ? 720 : hipModuleLaunchKernel(name, gx, gy, gz, tx, ty, tz, shared, stream, arguments);
}
int hipDeviceSynchronize(void) { return faulted ? 700 : 0; }
"""

CASES = """
import numpy as np
from lanewise import Kernel, Out, assert_exact

def add(device, name="add", static=1, groups=(2, 3), count=384, more=(), cooperative=False, **needs):
    source = f'''typedef unsigned long long u64;
    #define PARAMETERS (const u64* x, u64 mask, u64* y)
    extern "C" __global__ void {name} PARAMETERS {{
      __shared__ u64 staged[{static}];
      staged[threadIdx.x % {static}] = mask; __syncthreads(); y[threadIdx.x] = x[threadIdx.x] + staged[x[0]]; }}'''
    x, mask = np.arange(384, dtype=np.uint64), np.uint64(0xF000_0000_0000_0001)
    kernel, how = Kernel(name, hip=source, **needs), dict(groups=groups, threads=64, cooperative=cooperative)
    (y,) = device.launch(kernel, x, mask, Out(count, np.uint64), *more, **how)
    assert_exact(y, x + mask + np.uint64(needs.get("shared_bytes", 0)))

def test_faults(device): add(device, "faults")
def test_no_room(device): add(device, count=1 << 21)
def test_arguments(device): add(device, shared_bytes=256)
def test_cooperative(device): add(device, shared_bytes=256, cooperative=True)
def test_cannot_cooperate(device): add(device, groups=6, cooperative=True)
def test_one_too_many(device): add(device, more=[None])
def test_wave_32(device): add(device, sub_group_size=32)
def test_wave_64(device): add(device, sub_group_size=64)
def test_absent(device): add(device, "absent")
def test_refused(device): add(device, "refused")
def test_too_many_threads(device): add(device, groups=1 << 26)
def test_wrong(device): add(device, groups=(2, 2))
def test_too_much_shared_memory(device): add(device, static=4096, shared_bytes=40000)
"""


@pytest.fixture(scope="module")
def runtime(lacking, tmp_path_factory):
    """A folder with each library that the wheel links to. What RUNTIME leaves out returns hipErrorNotSupported."""
    if not (extensions := list(WHEEL.rglob("*.so"))) or not any(ROCM.glob("lib/libhiprtc.so*")):
        lacking("needs ci/install-cupy-rocm and ci/install-rocm")
    folder = tmp_path_factory.mktemp("runtime")
    linked = subprocess.check_output(["readelf", "--wide", "--dynamic", "--dyn-syms", *extensions], text=True)
    source, by_version = RUNTIME, defaultdict(list)
    for name, version in dict(re.findall(r" UND (_*(?:hip|roc|nccl)\w+)@?(\S*)", linked)).items():
        by_version[version].append(name)
        if f" {name}(" not in RUNTIME:
            source += f"long {name}(void) {{ return {0 if name.startswith('__') else 801}; }}\n"
    script = "".join(f"{version} {{ {'; '.join(names)}; }};\n" for version, names in by_version.items() if version)
    (folder / "versions").write_text(script)
    for library in set(re.findall(r"Shared library: \[(lib(?:amdhip|hip|roc|rccl).*)\]", linked)):
        text, flags = (source, ["-Wl,--version-script=versions"]) if "amdhip" in library else ("", [])
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library, f"-Wl,-soname,{library}", *flags]
        subprocess.run(command, input=text, text=True, cwd=folder, check=True)
    return folder


def pretend_gpus(project, arch="gfx942:sramecc+:xnack-", wave=64, gpus=1, **variables):
    for name in ("LD_LIBRARY_PATH", "ROCM_PATH"):
        project.environment.pop(name, None)
    stand_in = {"STAND_IN_ARCH": arch, "STAND_IN_WAVE": wave, "STAND_IN_GPUS": gpus, "PYTHONPATH": WHEEL}
    project.environment |= {name: str(value) for name, value in (stand_in | variables).items()}


def run_on(project, runtime, *arguments, **gpus):
    pretend_gpus(project, **gpus, LD_LIBRARY_PATH=runtime, ROCM_PATH=ROCM)
    return project.run(project.write("test_hip.py", CASES), *arguments)


@pytest.fixture(scope="module")
def on_gfx942(shared_project, runtime):
    return run_on(shared_project, runtime, "--device", "hip")


@pytest.mark.parametrize("test", ["test_arguments", "test_cooperative"])
def test_buffers_scalars_and_geometry_reach_the_runtime_even_after_a_fault(on_gfx942, test):
    case = on_gfx942.cases[test]
    assert (case["status"], case["target"]) == ("pass", "hip/gfx942"), on_gfx942.output


def test_the_results_name_the_runtime_and_the_gpu_s_modes(on_gfx942):
    assert on_gfx942.lines[0]["devices"][0]["driver"].startswith("HIP 7.1.51803, sramecc+, xnack-, CuPy ")


@pytest.mark.parametrize(
    ("test", "code", "words"),
    [
        ("test_wrong", 1, "128 of 384"),
        ("test_faults", 1, "fails: the kernel faulted: hipErrorIllegalAddress"),
        ("test_no_room", 2, "undecided: it cannot run here"),
    ],
)
def test_a_replay_folder_launches_with_cupy_alone(on_gfx942, shared_project, test, code, words):
    script = shared_project.folder / "out1" / on_gfx942.cases[test]["replay"] / "replay.py"
    done = subprocess.run([sys.executable, script], env=shared_project.environment, capture_output=True, text=True)
    assert (done.returncode, words in done.stdout) == (code, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("test", "kind", "words"),
    [
        ("test_faults", "crash", "hipErrorIllegalAddress"),
        ("test_absent", "launch", "no kernel absent"),
        ("test_refused", "launch", "refused to launch"),
        ("test_cannot_cooperate", "launch", "refused to launch"),
        ("test_one_too_many", "launch", "add takes 3 arguments, but got 4"),
        ("test_no_room", "launch", "not have enough free memory for"),
        ("test_too_many_threads", "launch", "67108864 groups of 64 threads along x"),
        ("test_too_much_shared_memory", "launch", "32768 bytes of static and 40000 of dynamic"),
    ],
)
def test_an_error_is_a_failure_that_names_its_cause(on_gfx942, test, kind, words):
    case = on_gfx942.cases[test]
    assert (case["status"], case["kind"], words in case["detail"]) == ("fail", kind, True), case


def test_the_wave_size_comes_from_the_device(on_gfx942, project, runtime):
    on_gfx1100 = run_on(project, runtime, "--device", "hip", "-k", "wave", arch="gfx1100", wave=32)
    statuses = [run.cases[f"test_wave_{wave}"]["status"] for run in (on_gfx942, on_gfx1100) for wave in (32, 64)]
    assert statuses == ["skip", "pass", "pass", "skip"]


@pytest.mark.parametrize(("device", "gpus", "words"), [("hip", 0, "reports no GPU"), ("hip:1", 1, "there is no GPU 1")])
def test_a_missing_gpu_stops_the_run(project, runtime, device, gpus, words):
    run = run_on(project, runtime, "--device", device, gpus=gpus)
    assert (run.code, words in run.output) == (6, True), run.output


def rocm_folder(folder, runtime, broken=None):
    """The stand-in as an installation of ROCm 7, with the real compiler."""
    lib = shutil.copytree(runtime, folder / "lib")
    for library in ROCM.glob("lib/libhiprtc.so*"):
        (lib / library.name).symlink_to(library.resolve())
    if broken:
        (lib / broken).write_text("cut short")
    return folder


def find(project, default_rocm="nowhere"):
    """The GPUs, as `lanewise devices` finds them. No test may write to the real default folder."""
    script = f"from lanewise.backends.launchers import with_cupy; with_cupy.DEFAULT_ROCM = {str(default_rocm)!r}\n"
    command = [
        sys.executable,
        "-c",
        script + "from lanewise.backends.runtimes.hip import HipDriver; print(HipDriver.find())",
    ]
    done = subprocess.run(command, cwd=project.folder, env=project.environment, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


def test_rocm_path_is_all_that_a_run_needs(project, runtime):
    pretend_gpus(project, ROCM_PATH=rocm_folder(project.folder / "rocm", runtime))
    run = project.run(project.write("test_hip.py", CASES), "--device", "hip", "-k", "arguments")
    assert (run.code, [case["status"] for case in run.cases.values()]) == (0, ["pass"]), run.output
    replay = project.folder / "out2" / project.run("test_hip.py::test_wrong", "--device", "hip").lines[1]["replay"]
    done = subprocess.run([sys.executable, replay / "replay.py"], env=project.environment, capture_output=True)
    assert (done.returncode, b"128 of 384" in done.stdout) == (1, True), done.stdout + done.stderr


def test_a_toolchain_replaces_the_compiler_and_not_the_runtime(project, runtime):
    (project.folder / "rocm").mkdir()
    (project.folder / "rocm" / "lib").symlink_to(runtime)  # which has no compiler
    pretend_gpus(project, ROCM_PATH=project.folder / "rocm")
    run = project.run(project.write("test_hip.py", CASES), "--device", "hip", "-k", "arguments", "--toolchain", ROCM)
    assert run.code == 0, run.output
    (device,) = run.lines[0]["devices"]
    assert device["driver"].startswith("HIP 7.1.51803")  # the stand-in's release
    assert Path(device["compiler"]["path"]).is_relative_to(ROCM.resolve())


@pytest.mark.parametrize("variables", [{}, {"ROCM_PATH": ""}], ids=["unset", "empty"])
def test_with_no_rocm_path_gpus_are_found_through_the_default_folder(project, runtime, variables):
    pretend_gpus(project, gpus=2, **variables)
    assert find(project, rocm_folder(project.folder / "rocm", runtime)) == "['0', '1']"


def test_a_library_that_does_not_load_is_named_unless_ld_library_path_has_another(project, runtime):
    rocm = rocm_folder(project.folder / "rocm", runtime, broken="librocfft.so.0")
    pretend_gpus(project, ROCM_PATH=rocm)
    assert f"cannot load ROCm: {rocm}/lib/librocfft.so.0" in find(project)
    pretend_gpus(project, ROCM_PATH=rocm, LD_LIBRARY_PATH=runtime)
    assert find(project) == "['0']"


# The stand-in plays `add` rightly, so it confirms only the failure whose expectation is wrong.
SIMULATED = """
import numpy as np
from lanewise import Kernel, Out, assert_exact

def add(device, computes, expects):
    source = f'''typedef unsigned long long u64;
    extern "C" __global__ void add(const u64* x, u64 n, u64* y) {{
      y[threadIdx.x] = x[threadIdx.x] + n + {computes}; }}'''
    x = np.arange(64, dtype=np.uint64)
    (y,) = device.launch(Kernel("add", hip=source), x, np.uint64(5), Out(64, np.uint64), threads=64)
    assert_exact(y, x + np.uint64(5 + expects))

def test_confirmed(device): add(device, 0, 1)
def test_unconfirmed(device): add(device, 1, 0)
"""


def test_a_simulated_failure_can_be_tried_on_a_gpu_of_its_architecture(project, runtime):
    pretend_gpus(project, LD_LIBRARY_PATH=runtime, ROCM_PATH=ROCM)
    run = project.run(project.write("test_add.py", SIMULATED), "--device", "sim:gfx942")
    for name, code, words in (("confirmed", 1, "64 of 64 compared"), ("unconfirmed", 2, "does not confirm")):
        folder = project.folder / "out1" / run.cases[f"test_{name}"]["replay"]
        script = [sys.executable, folder / "replay.py", "--gpu"]
        alone = subprocess.run(script, env=project.environment, capture_output=True, text=True)
        assert (alone.returncode, words in alone.stdout) == (code, True), alone.stdout + alone.stderr
        again = project.lanewise("replay", folder, "--device", "hip")
        assert (again.code, words in again.output) == (code, True), again.output
    project.environment["STAND_IN_ARCH"] = "gfx90a"
    assert project.lanewise("replay", folder, "--device", "hip").code == 6
