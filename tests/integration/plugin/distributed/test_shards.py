"""`--shard` and `lanewise merge`."""

import json
import shutil

import pytest

from lanewise.commands import main

FILES = ("warp/test_vote.py", "warp/test_masks.py")
OPTIONS = ("--device", "standin", "--tier", "smoke", "--triage", "999", "--tb=no")


@pytest.fixture(scope="module")
def runs(shared_project):
    """out1 is the whole run, and out2 to out4 its shards, which differ in all that must not matter."""
    project = shared_project
    project.install_stand_in()
    whole = project.run(*FILES, *OPTIONS)
    project.environment["PYTHONHASHSEED"] = "1"
    ways = [FILES, [*FILES, "-n", "2"], FILES[::-1]]
    return whole, *(project.run(*way, *OPTIONS, "--shard", f"{n}/3") for n, way in enumerate(ways, 1))


@pytest.fixture
def lanewise(shared_project, runs, tmp_path, monkeypatch, capsys):
    """In a copy of those folders."""
    for folder in shared_project.folder.glob("out?"):
        shutil.copytree(folder, tmp_path / folder.name)
    monkeypatch.chdir(tmp_path)
    return lambda words: (main(words.split()), "".join(capsys.readouterr()))


def rewrite(project, out, change):
    lines = project.results(out)
    change(lines)
    lines[-1] |= {"cases": len(lines) - 2}
    (project.folder / out / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_merged_shards_are_the_whole_run(runs, lanewise, project):
    whole, *shards = runs
    assert max(len(shard.outcomes) for shard in shards) - min(len(shard.outcomes) for shard in shards) <= 1
    assert lanewise("merge out4 out2 out3 --out all")[0] == whole.code == 1
    merged = type(whole)(1, "", project.results("all"))
    assert merged.outcomes == whole.outcomes
    assert merged.lines[0] | {"started": ""} == whole.lines[0] | {"started": "", "merged_from": 3}
    here, there = (
        {path.relative_to(out) for path in out.rglob("*")} for out in map(project.folder.joinpath, ("out1", "all"))
    )
    assert here == there
    assert any(path.name == "inputs.npz" for path in there)
    assert lanewise("diff out1 all")[0] == 0
    assert (
        lanewise("merge out2 out3 out4 --out all")[0] == lanewise("merge out2 out3 out4 --out out2 --overwrite")[0] == 4
    )


@pytest.mark.parametrize("pair", ["out1 out2", "out2 out1", "out2 out2"])
def test_a_shard_never_passes_a_diff(lanewise, pair):
    code, output = lanewise(f"diff {pair}")
    assert (code, "it is only shard 1/3" in output) == (7, True)


@pytest.mark.parametrize(
    ("folders", "change", "words"),
    [
        ("out2 out4", None, "shard 2/3 is missing"),
        ("out2 out3 out4 out3", None, "are both shard 2/3"),
        ("out1 out2 out3 out4", None, "out1/results.jsonl is a whole run"),
        ("", lambda lines: lines.pop(), "out3/results.jsonl is incomplete"),
        ("", lambda lines: lines.pop(1), "cases are missing"),
        ("", lambda lines: lines[0].update(seed=1), "its seed is 1, not 0"),
        ("", lambda lines: lines[0]["selection"].update(tier="full"), "its selection (tier) is 'full'"),
        ("", lambda lines: lines[0]["options"].update(strict=True), "its option strict"),
        ("", lambda lines: lines[0]["versions"].update(lanewise="9"), "its release of Lanewise"),
        ("", lambda lines: lines[0]["shard"].update(count=4), "its number of shards is 4"),
        ("", lambda lines: lines[0]["shard"].update(partition="0"), "made from a different set of tests"),
        ("", lambda lines: lines[0]["shard"]["require"].update(min_native_cases=1), "its [require]"),
        ("", lambda lines: lines[0]["shard"].update(waivers=[{"case": "*"}]), "has different waivers"),
        ("", lambda lines: lines[0]["devices"][0].update(arch="sm_80"), "target standin/sm_80"),
        ("", lambda lines: lines[0]["devices"][0]["compiler"].update(sha256="ab"), "the compiler standin 1.0 (ab"),
    ],
)
def test_what_is_not_one_run_is_refused(lanewise, project, folders, change, words):
    if change:
        rewrite(project, "out3", change)
    code, output = lanewise(f"merge {folders or 'out2 out3 out4'} --out all")
    assert (code, words in output, (project.folder / "all").exists()) == (7, True, False), output


def test_a_case_in_two_shards_is_refused(lanewise, project, runs):
    rewrite(project, "out3", lambda lines: lines[1].update(id=runs[1].lines[1]["id"]))
    code, output = lanewise("merge out2 out3 out4 --out all")
    assert (code, f"both contain {runs[1].lines[1]['id']}" in output) == (7, True)


@pytest.mark.parametrize("replay", ["../private", "replays/../../private", "replays/link", "replays/gone"])
def test_no_replay_path_leads_outside_its_shard(lanewise, project, replay):
    project.write("private/replay.json", "{}")
    (project.folder / "out3/replays/link").symlink_to(project.folder / "private")
    rewrite(project, "out3", lambda lines: lines[1].update(replay=replay))
    code, output = lanewise("merge out2 out3 out4 --out deep/all")
    assert (code, "is left out" in output) == (1, True)
    assert replay not in [line.get("replay") for line in project.results("deep/all")]
    assert [path.name for path in (project.folder / "deep").iterdir()] == ["all"]


@pytest.mark.parametrize(("least", "code"), [(2, 0), (3, 6)])
def test_only_the_whole_run_meets_a_requirement(project, least, code):
    project.install_stand_in()
    project.write("lanewise.toml", f"[require]\nmin_native_cases = {least}")
    selection = project.sample("launching"), "-k", "11 or 22", "--device", "standin"
    shards = [project.run(*selection, "--shard", f"{n}/3", "-n", n // 3) for n in (1, 2, 3)]  # the last is empty
    assert [(shard.code, len(shard.outcomes)) for shard in shards] == [(6, 1), (6, 1), (6, 0)]
    (project.folder / "lanewise.toml").unlink()
    assert project.lanewise("merge", "out1", "out2", "out3", "--out", "all").code == code


def test_a_failed_test_with_no_device_fails_the_merged_run(project):
    project.install_stand_in()
    project.write("test_a.py", "def test_a(): assert False")
    shards = [
        project.run(project.sample("launching"), "test_a.py", "--device=standin", f"--shard={n}/2") for n in (1, 2)
    ]
    assert [shard.code for shard in shards] == [1, 0]
    assert "ACCEPTED" not in shards[1].output
    assert project.lanewise("merge", "out1", "out2", "--out", "all").code == 1


def test_a_file_that_does_not_collect_fails_the_merged_run(project):
    project.install_stand_in()
    files = project.sample("launching"), project.write("test_a.py", "import nonesuch")
    for n in (1, 2):
        shard = "--lw-device=standin", f"--lw-shard={n}/2", f"--lw-out=out{n}", "--continue-on-collection-errors"
        assert project.pytest(*files, *shard).code == 1
    merged = project.lanewise("merge", "out1", "out2", "--out", "all")
    assert (merged.code, "FAILED" in merged.output) == (1, True), merged.output


def test_shards_with_different_waivers_are_not_one_run(project):
    project.install_stand_in()
    selection = project.sample("launching"), "--device=standin"
    project.run(*selection, "--shard=1/2")
    waiver = "case='test_*'\ntarget='standin/*'\ncompiler='standin==1.0'\nkind='crash'\nreason='r'\nexpires=2999-01-01"
    project.write("lanewise.toml", f"[[waiver]]\n{waiver}")
    assert project.run(*selection, "--shard=2/2").code == 0
    merged = project.lanewise("merge", "out1", "out2", "--out", "all")
    assert (merged.code, "has different waivers" in merged.output) == (7, True), merged.output
