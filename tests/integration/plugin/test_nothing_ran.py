"""Runs that skip, drop or never launch what they were meant to test."""

import pytest

LAUNCH = "import pytest\nfrom lanewise import Kernel\nK = Kernel('k', cuda='// text')\n"
PASSES = LAUNCH + "def test_a(device): device.launch(K, threads=1)\n"
LACKS = LAUNCH + "@pytest.mark.requires(sub_group_size=64)\ndef test_gated(device): pass\n"
LACKS_IN_LAUNCH = LAUNCH + "def test_wide(device): device.launch(K, threads=2048)\n"
OWN_SKIP = "import pytest\n@pytest.mark.skip\ndef test_off(): pass\n"
DROPS = "import pytest\npytest.importorskip('nonesuch')\n"
BOTH = "--device=standin:0,standin:1"


@pytest.fixture
def project(project):
    project.install_stand_in(STANDIN_ARCH="sm_90 sm_75", STANDIN_VISIBLE="1")
    return project


def test_each_required_device_must_launch_in_the_whole_run_but_not_in_each_shard(project):
    project.write("test_a.py", PASSES.replace("def test_a", "@pytest.mark.requires(min_arch='sm_80')\ndef test_a"))
    run = project.run("test_a.py", BOTH)
    assert (run.code, "no case launched a kernel on standin:1" in run.output) == (6, True), run.output
    assert project.run("test_a.py", BOTH, "--shard=1/1").code == 0
    assert project.lanewise("merge", "out2", "--out=all").code == 6
    assert project.lanewise("diff", "out1", "all").code == 1


def test_the_host_is_one_device(project, host):
    project.write("test_a.py", PASSES.replace("cuda='// text'", "cuda='__global__ void k() {}'"))
    run = project.run("test_a.py", "--device=host")
    assert (run.code, [case["status"] for case in run.outcomes]) == (0, ["pass", "skip"]), run.output
    assert project.lanewise("diff", "out1", "out1").code == 0


def test_an_xfail_that_only_fails_to_compile_tests_no_device(project):
    project.environment["STANDIN_REJECT"] = "text"
    project.write("test_a.py", PASSES.replace("def test_a", "@pytest.mark.xfail\ndef test_a"))
    run = project.run("test_a.py")
    assert (run.code, run.cases["test_a"]["execution"]) == (6, "compiled"), run.output
    assert project.run("test_a.py", "--target=standin/sm_90", command="build").code == 0


@pytest.mark.parametrize(
    ("tests", "options", "code"),
    [
        (OWN_SKIP + LACKS, [], 6),
        (OWN_SKIP + LACKS_IN_LAUNCH, ["-n2"], 6),
        ("def test_first(): pass\n" + LACKS, ["-n1"], 0),
        (LACKS + "@pytest.mark.xfail\ndef test_known(): assert False", [], 0),
        ("import pytest\ndef test_off(device): pytest.skip('needs a day off')", [], 0),
    ],
    ids=["gated", "in_a_launch_on_workers", "one_passes_on_a_worker", "an_xfail_runs", "the_users_own_skip"],
)
def test_plain_pytest_is_not_green_if_the_device_can_run_nothing(project, tests, options, code):
    project.write("test_a.py", tests)
    run = project.pytest("test_a.py", *options)
    assert (run.code, "lacks a capability: needs" in run.output) == (code, bool(code)), run.output


def test_a_dropped_module_is_recorded_once_on_each_device_and_explains_the_loss(project):
    for name in ("t/test_a.py", "t/test_b.py", "t/deep/test_c.py"):
        project.write(name, PASSES)
    assert project.run("t", BOTH).code == 0
    project.write("t/test_b.py", DROPS + PASSES)
    project.write("t/deep/conftest.py", "import pytest\npytest.skip('not today', allow_module_level=True)")
    serial = project.run("t", BOTH)
    skips = [(case["id"], case["device"]) for case in serial.outcomes if case["status"] == "skip"]
    assert skips == [(name, f"standin:{card}") for name in ("t/deep", "t/test_b.py") for card in (0, 1)]
    project.run("t", BOTH, "--shard=1/2", "-n2")
    project.run("t", BOTH, "--shard=2/2")
    merged = project.lanewise("merge", "out3", "out4", "--out=all", out="all")
    assert (merged.code, merged.outcomes) == (0, serial.outcomes), merged.output
    diff = project.lanewise("diff", "out1", "all")
    assert diff.code == 1
    assert "t/test_b.py: could not import 'nonesuch'" in diff.output
    assert "t/deep: not today" in diff.output


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["lanewise", "run", "--out=out", "-n1"], 6),
        (["lanewise", "build", "--target=standin/sm_90", "--out=out"], 6),
        (["pytest", "--lw-out=out"], 5),
    ],
)
def test_a_run_of_only_a_dropped_module_is_complete_and_not_accepted(project, arguments, code):
    run = project.module(*arguments, project.write("test_a.py", DROPS + PASSES), out="out")
    assert (run.code, [case["id"] for case in run.outcomes]) == (code, ["test_a.py"]), run.output
    assert run.lines[-1]["exit_code"] == 6


@pytest.mark.parametrize(
    "arguments",
    [
        ["lanewise", "run", "test_a.py", "--out=out", "--overwrite"],
        ["lanewise", "run", "test_a.py", "--out=out", "--overwrite", "-n1"],
        ["lanewise", "init"],
    ],
    ids=["alone", "workers", "init"],
)
def test_a_full_disk_at_the_start_is_no_missing_device(project, arguments):
    with (project.folder / "site/standin.py").open("a") as file:
        file.write(
            "from lanewise.model.errors import MachineFault\n"
            "def full(*_): raise MachineFault(State.BROKEN, 'no space left', 'free some')\n"
            "Driver.__init__ = full\n"
        )
    project.write("test_a.py", PASSES)
    earlier = project.folder / project.write("out/results.jsonl", "earlier")
    run = project.module(*arguments, "--device=standin")
    assert (run.code, "no space left" in run.output, earlier.read_text()) == (2, True, "earlier"), run.output
