"""What a shipped waiver does to a run."""


def test_a_known_issue_runs_is_named_and_fails_only_when_strict(project):
    # A real bug may come and go with the processor, so this waives one of the stand-in's.
    project.install_stand_in()
    entry = {"case": "warp/*", "target": "standin/*", "compiler": "==1.0", "kind": "unwritten", "reason": "it is idle"}
    project.ship_waiver(entry)
    case = "warp/test_masks.py::test_numbering[size=32]"
    run = project.run(case, "--device", "standin", "-p", "known")
    assert (run.code, run.lines[1]["status"], run.lines[1]["kind"]) == (0, "known", "unwritten")
    assert run.lines[1]["waiver"] == entry | {"origin": "shipped"}
    assert f"known issue: it is idle\n  standin  {case}" in run.output
    strict = project.run(case, "--device", "standin", "-p", "known", "--strict")
    assert (strict.code, strict.lines[1]["status"]) == (1, "fail")
