"""A built-in case is called with none of pytest's phases only where that changes nothing."""

import pytest


@pytest.fixture
def run(project, host):
    project.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    project.write("lanewise_suites.ini", "")
    tests = project.sample("endings")
    ours = ("--device", "host:32", "-p", "lanewise.plugin", "-p", "xdist.plugin")
    return lambda *more: project.run(tests, *ours, *more)


@pytest.mark.parametrize("more", [[], ["-n", "2"], ["--repeat", "2"]], ids=["alone", "workers", "repeated"])
def test_every_ending_has_the_result_that_it_has_in_phases(project, run, more):
    direct = run(*more)
    assert set(project.logged("bodies.log")) == {"directly"}
    phased = run("-v", *more)
    assert "directly" not in project.logged("bodies.log")
    assert (direct.code, direct.outcomes) == (1, phased.outcomes)
    assert direct.output.splitlines()[-1].partition(" in ")[0] in phased.output.splitlines()[-1]
    assert {name[17:-1]: (case["status"], case.get("kind")) for name, case in direct.cases.items()} == {
        "right": ("pass", None),
        "right_again": ("pass", None),
        "gated": ("skip", None),
        "skips": ("skip", None),
        "xfails": ("known", "error"),
        "wrong": ("fail", "mismatch"),
        "wrong_once": ("flaky", "mismatch"),
        "raises": ("fail", "error"),
        "exits": ("fail", "error"),
        "idle": ("fail", "error"),
    }


def test_a_failure_is_not_run_again_to_be_reported_and_only_failures_print(project, run):
    done = run("--triage", "0", "-k", "once or right")
    assert project.logged("bodies.log") == ["directly"] * 3
    assert done.cases["test_ends[ending=wrong_once]"]["status"] == "fail"
    assert ("said by wrong_once" in done.output, "said by right" in done.output) == (True, False)


@pytest.mark.parametrize(
    ("file", "text", "more"),
    [
        ("conftest.py", "def pytest_runtest_setup(): pass", []),
        ("test_endings.py", "pytestmark = pytest.mark.filterwarnings('error')", []),
        ("test_endings.py", "def setup_function(): pass", []),
        ("test_endings.py", "@pytest.fixture\ndef rng(): return np.random.default_rng(0)", []),
        ("test_endings.py", "def test_right_beside(): pass", []),
        ("unused", "", ["--junitxml=junit.xml"]),
        ("unused", "", ["--durations=1"]),
        ("unused", "", ["-s"]),
    ],
)
def test_whatever_could_tell_the_difference_gets_the_phases(project, run, file, text, more):
    with (project.folder / file).open("a") as added_to:
        print(text, file=added_to)
    assert run("-k", "right", *more).code == 0
    assert project.logged("bodies.log") == ["in a phase"] * 2


def test_the_built_in_suites_are_called_directly(project, host):
    project.write(
        "site/sitecustomize.py",
        """
        import sys
        sys.addaudithook(lambda event, given: event == "os.putenv" and b"(call)" in given[1] and sys.exit("a phase"))
        """,
    )
    project.add_to_path("site")
    arguments = "warp/test_vote.py", "--tier", "smoke", "--device", "host:32", "--triage", "0"
    assert [project.run(*arguments, *more).code for more in ([], ["-n", "2"], ["-v"])] == [0, 0, 1]


def test_a_plugin_of_pytests_own_may_be_a_class(project, run):
    """As in pytest before 9.2."""
    plugin = "type('Legacy', (), {'__module__': '_pytest.legacypath'})"
    project.write(
        "site/legacy.py",
        f"__name__ = '_pytest.old'\ndef pytest_configure(config): config.pluginmanager.register({plugin})",
    )
    project.add_to_path("site")
    assert run("-k", "right", "-p", "legacy").code == 0
    assert set(project.logged("bodies.log")) == {"directly"}
