"""The host devices run a user's kernels with their threads in both orders."""

import subprocess
import sys
from collections import Counter

import pytest

DEPENDS = "it depends on the order of the threads"


@pytest.fixture(scope="module")
def run(shared_project, need):
    need("host:32")
    finished = shared_project.run(shared_project.sample("races"), "--device", "host:32", "--timeout", 2)
    finished.runs = Counter(shared_project.logged("runs.log"))
    return finished


@pytest.mark.parametrize(
    ("test", "kind"),
    [
        ("test_shift[lanes]", "mismatch"),
        ("test_shift[sub_groups]", "mismatch"),
        ("test_a_race_after_a_kernel_that_waits", "mismatch"),
        ("test_a_plain_assertion", "mismatch"),
        ("test_a_stale_index", "crash"),
    ],
)
def test_a_race_fails_and_no_compiler_is_blamed(run, test, kind):
    case = run.cases[test]
    assert (case["status"], case["kind"], case.get("stage")) == ("fail", kind, None), run.output
    assert DEPENDS in case["detail"].partition("\n")[0]
    assert all(word.startswith(f"not tried: {DEPENDS}") for word in case["triage"].values())


def test_a_race_that_shows_in_the_usual_order_is_pointed_out(run):
    case = run.cases["test_shift[after]"]
    assert (case["status"], "outputs change with the order of the threads" in case["detail"]) == ("fail", True)


@pytest.mark.parametrize("test", ["test_shift[sound]", "test_shift[waits]", "test_a_device_variable"])
def test_a_test_runs_once_unless_the_order_changes_its_outputs(run, test):
    assert (run.cases[test]["status"], run.runs[test]) == ("pass", 1), run.output


def test_sound_atomics_pass_with_new_fixtures_and_the_same_seed(run, shared_project):
    first, second = shared_project.logged("seeds.log")
    assert (run.cases["test_atomics"]["status"], first) == ("pass", second)


def test_a_side_effect_is_not_taken_for_a_race(run):
    assert run.cases["test_side_effects"]["status"] == "pass"
    assert "not checked for races, since it does not pass when it is run a second time" in run.output


@pytest.mark.parametrize("strict", [False, True])
def test_an_xfail_covers_a_race(run, strict):
    assert run.cases[f"test_xfail[{strict}]"]["status"] == "known"


def test_a_replay_keeps_the_order(run, shared_project):
    case = run.cases["test_shift[sub_groups]"]
    folder = shared_project.folder / "out1" / case["replay"]
    alone = subprocess.run([sys.executable, folder / "replay.py"], capture_output=True, text=True)
    for output in (alone.stdout, shared_project.lanewise("replay", folder).output):
        assert "fails: 3 of 128 compared elements are wrong" in output


def test_plain_pytest_finds_a_race_too(project, host):
    project.environment |= {"CUDA_VISIBLE_DEVICES": "", "ONEAPI_DEVICE_SELECTOR": "!*:*"}  # which leaves only host
    done = project.pytest(project.sample("races"), "-k", "lanes and 32", "-p", "no:cacheprovider")
    assert (done.code, DEPENDS in done.output) == (1, True), done.output


def test_a_subtest_that_fails_in_either_order_fails_its_case(project, host):
    project.write(
        "test_it.py",
        """
        from lanewise import Kernel, Out
        RACE = Kernel("race", cuda=
            '__global__ void race(int* y) { __shared__ int s[2]; s[threadIdx.x] = 5; y[threadIdx.x] = s[0]; }')
        def check(device, subtests, expected):
            with subtests.test():
                assert list(device.launch(RACE, Out(2, "i4"), threads=2)[0]) == [expected] * 2
        def test_race(device, subtests): check(device, subtests, 5)
        def test_wrong(device, subtests): check(device, subtests, 6)
        """,
    )
    run = project.run("test_it.py", "--device", "host:32")
    assert (run.code, [case["status"] for case in run.outcomes]) == (1, ["fail", "fail"]), run.output
    assert "depends on the order" in run.cases["test_race"]["detail"]
