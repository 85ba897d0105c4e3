"""The cache as runs meet it: a bad cap, and two runs at once."""

VOTES = ("warp/test_vote.py", "--device", "standin", "--triage", "0")


def test_a_run_names_a_bad_cap(project):
    project.install_stand_in(LANEWISE_CACHE_SIZE="big")
    run = project.run(*VOTES)
    assert (run.code, "LANEWISE_CACHE_SIZE is" in run.output, "Traceback" in run.output) == (6, True, False)


def test_two_runs_at_once_compile_each_module_once_and_agree(project):
    project.install_stand_in()
    runs = [project.start("lanewise", "run", *VOTES, "--out", out) for out in "ab"]
    for run in runs:
        run.communicate()
    first, second = ({line["id"]: line.get("kind") for line in project.results(out)[1:-1]} for out in "ab")
    assert first == second
    assert set(first.values()) == {None, "unwritten"}  # the stand-in launches nothing
    assert len((project.folder / "compiled.log").read_text().splitlines()) == 2
    assert [path.suffix for path in (project.folder / "cache").glob("*/modules/*")] == [
        ""
    ] * 3  # with the empty kernel's
