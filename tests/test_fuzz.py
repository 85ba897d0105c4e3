"""`lanewise fuzz`, on the host device under a compiler whose optimiser gets small absolute values wrong."""

import json
import shlex
import signal
import time

import pytest

from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.text import parse

NO_ABS = r"sed 's/ < 0 ? -/ < ZERO ? -/; 1i #ifdef __OPTIMIZE__\n#define ZERO -9\n#else\n#define ZERO 0\n#endif'"
FEW = ("--programs", "32")  # of which a few take an absolute value


def failures(run):
    return [case for case in run.cases.values() if case["status"] == "fail"]


@pytest.fixture(scope="module")
def found(shared_project, need):
    need("host:32")
    buggy = shared_project.toolchain("buggy", rewrite=NO_ABS)
    return shared_project.run("--device", "host:32", "--toolchain", buggy, *FEW, command="fuzz")


def test_a_sound_compiler_is_accepted_and_no_program_has_undefined_behaviour(project, host):
    ubsan = ["--compiler-option=-fsanitize=undefined,float-cast-overflow", "--compiler-option=-fno-sanitize-recover"]
    run = project.run("--device", "host:32", "--programs", 96, *ubsan, command="fuzz")
    assert run.code == 0, run.output
    assert run.complete
    assert len(run.cases) == 96
    assert {case["id"].partition("::")[0] for case in run.cases.values()} == {"fuzz/cuda32", "fuzz/hip32"}
    assert {case["execution"] for case in run.cases.values() if case["status"] == "pass"} == {"emulated"}
    assert "No GPU was tested" in run.output


def test_opencl_programs_run_natively(project, need):
    need("sycl:cpu")
    run = project.run("--device", "sycl:cpu", "--first", 60, "--programs", 8, command="fuzz")
    assert {case["id"].partition("::")[0] for case in run.cases.values()} == {"fuzz/opencl8", "fuzz/opencl16"}
    assert "native" in {case["execution"] for case in run.cases.values() if case["status"] == "pass"}


def test_failures_are_reduced_confirmed_and_grouped(found):
    assert found.code == 1, found.output
    first, *duplicates = failures(found)
    assert duplicates
    assert first["triage"] == {
        "fresh_process": "fails",
        "built_alone": "fails",
        "optimiser_off": "passes",
        "host_ubsan": "passes",
    }
    for case in failures(found):
        assert case["finding"] == "findings/test_abs.py"
        (statement,) = parse(case["detail"].partition("reduced to:")[2]).statements
        assert statement.operation.family == "abs"
    assert found.output.count("a compiler bug: right with the optimiser off") == 1


def test_a_finding_is_a_test_that_fails_only_under_that_compiler(found, shared_project):
    test = "out1/findings/test_abs.py"
    assert shared_project.run(test, "--device", "host:32").code == 0
    run = shared_project.run(test, "--device", "host:32", "--toolchain", "buggy", "--triage", 0)
    statuses = {name: case["status"] for name, case in run.cases.items()}
    assert statuses == {"test_abs[level=default]": "fail", "test_abs[level=off]": "pass"}


def test_a_finding_replays_and_reruns(found, shared_project):
    case = failures(found)[0]
    assert shared_project.lanewise("replay", f"out1/{case['replay']}").code == 1
    _, command, *options = shlex.split(case["rerun"])
    (again,) = failures(shared_project.run(*options, "--triage", 0, command=command))
    assert again["id"] == case["id"]


def test_a_pack_finds_the_same_and_leaves_reducing_to_a_compiler(found, shared_project):
    built = shared_project.lanewise("fuzz", "--target", "host:32", "--toolchain", "buggy", *FEW, "--out", "pack")
    assert built.code == 0, built.output
    run = shared_project.run("--prebuilt", "pack", command="fuzz")
    assert run.code == 1, run.output
    assert [case["id"] for case in failures(run)] == [case["id"] for case in failures(found)]
    for case in failures(run):
        assert case["triage"]["fresh_process"] == "fails"
        assert case["triage"]["optimiser_off"] == "not tried: a pack has no compiler"
        assert case["replay"]
    beyond = shared_project.run("--prebuilt", "pack", "--programs", 33, command="fuzz")
    assert beyond.code == 4
    assert "holds only programs 0 to 31 of seed 0" in beyond.output


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_in_mid_reduction_loses_no_finding(found, shared_project, how):
    out = f"cut{how}"
    process = shared_project.start(
        "lanewise", "fuzz", "--device=host:32", "--toolchain=buggy", "-n1", "--seconds=99", "--out", out
    )
    while process.poll() is None and not any((shared_project.folder / out).glob("replays/*/replay.json")):
        time.sleep(0.01)
    process.send_signal(how)
    output, _ = process.communicate()
    assert process.returncode == 2, output
    lines = shared_project.results(out)
    assert lines[-1]["type"] == "case"
    case = next(line for line in lines if line.get("status") == "fail")
    assert case["id"] == failures(found)[0]["id"]
    about = next((shared_project.folder / out).glob("replays/*/replay.json"))
    assert json.loads(about.read_text())["id"] == case["id"]


def test_a_time_budget_ends_a_complete_run(project, host):
    run = project.run("--device", "host:64", "--seconds", 1e-9, "-n", 1, command="fuzz")
    assert (run.code, run.complete, len(run.cases)) == (0, True, 32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--programs", "0"], "--programs takes a number from 1 up"),
        (["--seconds", "nan"], "--seconds takes a positive number"),
        (["--device", "host"], "one device here"),
        (["--device", "cuda", "--target", "sm_90"], "--device cannot go with --target"),
        (["--prebuilt", "nowhere"], "there is no pack"),
    ],
)
def test_bad_options_are_named(project, options, message):
    run = project.run(*options, command="fuzz")
    assert run.code == 4
    assert message in run.output


def test_a_program_is_the_same_in_every_process(project):
    """Or else a pack would not hold the kernels that a runner looks for."""
    project.write(
        "keys.py",
        """
        from lanewise.kernels.fuzz.generate import Flavour, generate
        from lanewise.kernels.fuzz.kernel import ProgramKernel
        from lanewise.runtime.discovery import static_target
        device = static_target("sm_90")[1]
        print([ProgramKernel(generate(Flavour("cuda", 32), str(n)))._source(device, "sm_90").key for n in range(200)])
        """,
    )
    outputs = set()
    for hash_seed in "12":
        project.environment["PYTHONHASHSEED"] = hash_seed
        done = project.module("keys")
        assert done.code == 0
        outputs.add(done.output)
    assert len(outputs) == 1
    assert generate(Flavour("cuda", 32), "1") != generate(Flavour("cuda", 32), "2")
