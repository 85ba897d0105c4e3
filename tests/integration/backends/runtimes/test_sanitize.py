"""--sanitize: on stand-ins for compute-sanitizer and CuPy, and on the real ones where there is a GPU."""

import shutil
import sys
from pathlib import Path

import pytest

from lanewise.backends import libraries
from lanewise.backends.runtimes import sanitizer
from lanewise.model.errors import Failure

SANITIZER = f"""\
#!{sys.executable}
import os, subprocess, sys
options, acting = sys.argv[1 : (end := sys.argv.index("--log-file") + 2)], os.environ.get("SANITIZER_ACTS")
if acting == "dying":
    sys.exit("========= Error: no injection library")
with open(options[-1], "w") as log, open("sanitizer.log", "a") as asked:
    print(*options, file=asked)
    print("========= COMPUTE-SANITIZER", file=log)
    if acting == "refusing":
        print("========= Error: Device not supported\\n========= ", file=log)
    log.close()
    asked.close()
    kept = os.open(options[-1], os.O_WRONLY | os.O_APPEND)
    os.environ["SANITIZER_LOG"] = f"/proc/{{os.getpid()}}/fd/{{kept}}"
    sys.exit(subprocess.call(sys.argv[end:], close_fds=False))
"""


@pytest.fixture
def run(project, lacking):
    if not libraries.in_wheel("nvidia-cuda-nvrtc", "libnvrtc.so.*"):
        lacking("NVRTC is not installed")
    (project.folder / project.write("toolkit/bin/compute-sanitizer", SANITIZER)).chmod(0o755)
    project.write("site/cupy.py", (Path(__file__).parents[3] / "samples" / "cupy_standin.py").read_text())
    project.add_to_path("site")
    project.environment |= {"PATH": "", "CUDA_HOME": str(project.folder / "toolkit")}
    return lambda *more: project.run(project.sample("sanitized"), "--device", "cuda", "--triage", "0", *more)


def failures(run):
    return {name: (case["kind"], case["detail"]) for name, case in run.cases.items() if case["status"] != "pass"}


@pytest.mark.parametrize(
    ("flags", "tool", "kind"), [([], "memcheck", "overrun"), (["racecheck"], "racecheck", "error")]
)
def test_a_report_fails_the_case_that_caused_it_and_no_other(project, run, flags, tool, kind):
    done = run("--sanitize", *flags)
    failed = failures(done)
    assert (done.code, len(done.cases)) == (1, 5), done.output
    assert failed.keys() == {"test_reads_beyond_a_buffer", "test_reads_beyond_shared_memory"}
    report = f"{tool} on faulty_global: Invalid __global__ read of size 4 bytes\n    at faulty_global+0x10"
    given = 256 if tool == "memcheck" else 0  # only memcheck needs each buffer in an allocation of its own
    assert failed["test_reads_beyond_a_buffer"] == (kind, f"{report}, given {given} bytes")
    assert (project.folder / "sanitizer.log").read_text().startswith(f"--tool {tool} ")
    assert done.lines[0]["devices"][0]["driver"].endswith(f"under {tool}")


@pytest.mark.parametrize(
    ("acting", "said"),
    [
        ("refusing", "Device not supported"),
        ("blind", "did not report a planted fault"),
        ("dying", "no injection library"),
        ("absent", "neither on PATH nor under"),
    ],
)
def test_a_sanitizer_that_does_not_work_is_never_green(project, run, acting, said):
    project.environment["SANITIZER_ACTS"] = acting
    if acting == "absent":
        shutil.rmtree(project.folder / "toolkit")
    done = run("--sanitize")
    assert (done.code, done.cases) == (6, {})
    assert said in done.output
    assert "compute-sanitizer" in done.output


# As compute-sanitizer wrote them on an H100, but for the kernel's name.
REPORTS = {
    "memcheck": """\
========= Invalid __global__ read of size 4 bytes
=========     at {0}+0x30
=========     by thread (0,0,0) in block (0,0,0)
=========     Access to 0x7fcba8800004 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7fcba8800000 of size 4 bytes
""",
    "racecheck": """\
========= Error: Race reported between Write access at {0}+0x50
=========     and Write access at {0}+0x50 [63 hazards]
""",
}


@pytest.mark.parametrize("tool", REPORTS)
@pytest.mark.parametrize("gap", ["========= \n", ""], ids=["apart", "adjoining"])
@pytest.mark.parametrize("kernel", ["faulty", "lanewise_canary_of_mine"])
@pytest.mark.parametrize("place", ["", "0x50 in "], ids=["name_first", "offset_first"])
def test_the_planted_faults_report_hides_no_other(tmp_path, monkeypatch, tool, gap, kernel, place):
    canary = REPORTS[tool].format(f"{place}lanewise_canary_{tool}") + "========= \n"
    monkeypatch.setenv("LANEWISE_SANITIZER_TOOL", tool)
    monkeypatch.setenv("LANEWISE_SANITIZER_LOG", str(tmp_path / "log"))
    with (tmp_path / "log").open("w", buffering=1) as written:
        log = sanitizer.Log()
        written.write(f"========= COMPUTE-SANITIZER\n{canary}")
        log.require_clean("sound")
        written.write(REPORTS[tool].format(kernel) + gap + canary)
        with pytest.raises(Failure) as raised:
            log.require_clean(kernel)
    assert raised.value.detail == f"{tool} on {kernel}: {REPORTS[tool].format(kernel).replace('========= ', '')[:-1]}"


def test_other_devices_refuse_it(project):
    done = project.run("warp/test_vote.py", "--device", "sim:gfx942", "--sanitize")
    assert (done.code, done.cases) == (6, {})
    assert "sim devices cannot run under memcheck" in done.output


@pytest.mark.parametrize(
    ("tool", "tests", "expected"),
    [
        (
            "memcheck",
            "not races",
            {"test_reads_beyond_a_buffer": "__global__", "test_reads_beyond_shared_memory": "__shared__"},
        ),
        ("racecheck", "not reads", {"test_races": "Race reported"}),
    ],
)
def test_on_a_gpu_planted_faults_are_caught(project, need, tool, tests, expected):
    need("cuda")
    done = project.run(
        project.sample("sanitized"), "--device", "cuda", "--triage", "0", "-k", tests, "--sanitize", tool
    )
    if done.code == 6 and ("neither on PATH" in done.output or "Device not supported" in done.output):
        pytest.skip("compute-sanitizer is absent, or refuses this GPU")
    failed = failures(done)
    assert failed.keys() == expected.keys(), done.output
    assert all(words in failed[name][1] for name, words in expected.items()), done.output
