"""Which tests a command line names, and which lanewise.toml applies to them."""

import shlex

import pytest

from lanewise.commands import main
from lanewise.commands.session import split_targets
from lanewise.model.errors import UsageError
from lanewise.results.config import load_config

NUMBERING = "warp/test_masks.py::test_numbering[size=32]"  # which the stand-in leaves unwritten
FAILS = "import lanewise\ndef test_a(device): assert device.launch(lanewise.Kernel('k', cuda=''), threads=1)"
REQUIRE = "[require]\nmin_native_cases = 5"


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("warp/test_mine.py", FAILS)
    project.write("warp/test_vote.py", FAILS)
    project.write("gemm", "a program of that name")


@pytest.mark.parametrize(
    ("typed", "suites", "paths"),
    [
        ("warp/", [], ["warp/"]),
        ("./warp", [], ["./warp"]),
        ("builtin:warp", ["warp"], []),
        ("builtin:warp/test_vote.py::test_all", ["warp/test_vote.py::test_all"], []),
        (NUMBERING, [NUMBERING], []),
        ("warp/test_mine.py::test_a", [], ["warp/test_mine.py::test_a"]),
        ("gemm", ["gemm"], []),
    ],
)
def test_a_spelling_names_one_thing(here, typed, suites, paths):
    assert split_targets([typed]) == (suites, paths)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("warp", "write ./warp for yours, or builtin:warp for"),
        ("warp/test_vote.py::test_a", "write ./warp/test_vote.py::test_a for yours"),
        ("tile/", "does not exist; for the built-in suite, write tile"),
        ("builtin:wrap", "did you mean 'warp'"),
    ],
)
def test_one_that_names_both_or_neither_is_refused(here, typed, words):
    with pytest.raises(UsageError, match=words):
        split_targets([typed])


def test_no_target_means_every_suite(here):
    assert {"warp", "gemm"} < set(split_targets([])[0])


def test_reruns_and_diffs_keep_the_users_tests_and_the_built_in_ones_apart(project):
    project.install_stand_in()
    project.write("warp/test_masks.py", FAILS.replace("test_a", "test_numbering"))
    name, options = NUMBERING.partition("[")[0], ("--device=standin", "--triage=0")
    for target, spelling in ((f"./{name}", f"./{name}"), (f"builtin:{name}", f"builtin:{NUMBERING}")):
        run = project.run(target, *options)
        assert run.lines[0]["selection"]["targets"] == [name]
        assert spelling in [shlex.split(case["rerun"])[2] for case in run.outcomes if "rerun" in case]
    diff = project.lanewise("diff", "out1", "out2")
    assert (diff.code, "your own paths" in diff.output) == (7, True), diff.output


@pytest.mark.parametrize(
    ("others", "found"),
    [
        ([], True),
        (["top/pyproject.toml"], True),
        (["top/a/pyproject.toml"], False),
        (["top/a/.git"], False),
        (["top/a/b/.git/HEAD"], False),
        (["top/a/lanewise.toml"], False),
    ],
)
def test_the_configuration_is_found_upwards_within_the_project(project, monkeypatch, others, found):
    project.write("top/lanewise.toml", REQUIRE)
    for name in ("top/a/b/file", *others):
        project.write(name, "")
    monkeypatch.chdir(project.folder / "top/a/b")
    assert load_config(None).require.min_native_cases == 5 * found


def test_a_subfolder_cannot_escape_the_requirements(project, monkeypatch, capsys):
    project.install_stand_in()
    config = project.folder / project.write("lanewise.toml", REQUIRE)
    project.write("sub/test_a.py", FAILS.replace("assert ", ""))
    project.folder /= "sub"
    run = project.pytest("--lw-device=standin")
    assert (run.code, f"configuration: {config}" in run.output) == (6, True), run.output
    monkeypatch.chdir(project.folder)
    assert (main(["init"]), f"{config} already applies" in capsys.readouterr().err) == (4, True)
    assert not (project.folder / "lanewise.toml").exists()
