"""`lanewise fuzz`, on the host device under a compiler whose optimiser gets small absolute values wrong."""

import json
import shlex
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest

from lanewise.build.options import DeviceOptions
from lanewise.commands.fuzzing.findings import Finding
from lanewise.commands.fuzzing.groups import Groups
from lanewise.commands.fuzzing.investigation import Investigation
from lanewise.commands.fuzzing.trial import attempt
from lanewise.execute.discovery import connect
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.text import parse
from lanewise.kernels.operations import OPERATIONS
from lanewise.model.errors import Kind
from lanewise.results.folder import clear_run
from lanewise.results.records import Case, Status
from lanewise.support.registry import static_target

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


def test_no_input_of_the_nested_extremes_overflows(project, host):
    """Of all their terms, only a complement can be the least value, which is then negated."""
    ubsan = ["--compiler-option=-fsanitize=undefined", "--compiler-option=-fno-sanitize-recover"]
    case = "regress/test_min_max.py::test_nested[type=s32-outer=min-inner=min-terms=not_x,a,b-nesting=negated]"
    run = project.run(case, "--device", "host:32", *ubsan)
    assert (run.code, len(run.cases)) == (0, 1), run.output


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
    assert "contains only programs 0 to 31 of seed 0" in beyond.output
    onto_itself = shared_project.lanewise("fuzz", "--prebuilt", "pack", "--out", "pack", "--overwrite")
    assert (onto_itself.code, shared_project.results("pack")[0]["command"]) == (4, "fuzz build")
    listing = shared_project.folder / "pack" / "results.jsonl"
    listing.write_text("".join(listing.read_text().splitlines(keepends=True)[:3]))
    cut_short = shared_project.run("--prebuilt", "pack", command="fuzz")
    assert (cut_short.code, "does not record which programs the pack contains" in cut_short.output) == (4, True)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_in_mid_reduction_loses_no_finding(found, shared_project, how):
    out = f"cut{how}"
    inherited = signal.signal(how, signal.SIG_DFL)  # these tests may themselves run under nohup
    process = shared_project.start(
        "lanewise", "fuzz", "--device=host:32", "--toolchain=buggy", "-n1", "--seconds=99", "--out", out
    )
    signal.signal(how, inherited)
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


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full disk")
def test_a_full_disk_ends_the_run_as_incomplete(project, host):
    (project.folder / "out").mkdir()
    (project.folder / "out" / "pack.zip.partial").symlink_to("/dev/full")
    run = project.lanewise("fuzz", "--target", "host:32", "--programs", 2, "--out", "out", out="out")
    assert (run.code, run.complete, "No space left on device" in run.output) == (2, False, True), run.output


@pytest.mark.parametrize(("shortest", "on_the_host"), [(2, "fails"), (1, None)])
def test_a_group_s_shortest_is_tried_on_the_host_in_its_own_dialect(tmp_path, host, monkeypatch, shortest, on_the_host):
    monkeypatch.setitem(OPERATIONS["not.u32"].spellings, "hip", "-A")
    kernel = ProgramKernel(parse("in x:u32\nv = not.u32 x\nout v"), "hip")
    with closing(connect("host:32", DeviceOptions())) as device:
        trial = attempt(device, kernel, "0")
        failure = Investigation(device, tmp_path, trial, trial.as_case("fuzz::program"), "hip", "0")
        finding = failure.conclude({"not_unoptimised": shortest}, has_compiler=True)
    assert (finding.group, finding.outcome("host_ubsan")) == ("not_unoptimised", on_the_host)


def a_finding(statements, **steps):
    case = Case("fuzz::program", "cuda", "cuda/sm_90", Status.FAIL, kind=Kind.MISMATCH, detail="wrong", triage=steps)
    return Finding(case, "neg", f"of {statements} statements", statements)


@pytest.fixture
def groups(tmp_path):
    return Groups(tmp_path, static_target("sm_90")[1])


@pytest.mark.parametrize(
    ("later", "shown", "verdict"),
    [
        (a_finding(1, optimiser_off="not tried: no such option"), 1, "not settled"),
        (a_finding(3, optimiser_off="passes", host_ubsan="fails"), 3, "perhaps a fault of Lanewise"),
        (a_finding(2, optimiser_off="passes"), 2, "a compiler bug"),
    ],
)
def test_a_verdict_is_that_of_the_program_shown_and_hides_no_doubt(groups, tmp_path, later, shown, verdict):
    for finding in (a_finding(2, optimiser_off="passes", host_ubsan="passes"), later):
        groups.file(finding, "0")
    for text in ("\n".join(groups.lines()), (tmp_path / "findings" / "test_neg.py").read_text()):
        assert f"of {shown} statements" in text
        assert verdict in text


def test_a_finding_outlives_a_test_that_cannot_be_written(groups, tmp_path):
    (tmp_path / "findings").touch()
    case = groups.file(a_finding(1), "0")
    assert (case.kind, case.finding, "no test: cannot write" in case.detail) == (Kind.MISMATCH, None, True)
    assert "no test: cannot write" in "\n".join(groups.lines())


def test_overwriting_removes_only_what_the_fuzzer_wrote(groups, tmp_path):
    groups.file(a_finding(1), "0")
    (own := tmp_path / "findings" / "test_mine.py").write_text("def test_mine(): ...")
    clear_run(tmp_path)
    assert list(own.parent.iterdir()) == [own]


def test_a_time_budget_ends_a_complete_run(project, host):
    run = project.run("--device", "host:64", "--seconds", 1e-9, "-n", 1, command="fuzz")
    assert (run.code, run.complete, len(run.cases)) == (0, True, 32)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--programs", "0"], "--programs must be at least 1"),
        (["--seconds", "nan"], "--seconds must be a positive number"),
        (["--device", "host"], "a single device here"),
        (["--device", "cuda", "--target", "sm_90"], "--device cannot be used with --target"),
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
        from lanewise.support.registry import static_target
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
