"""What the verdicts print of text that a test chose."""

CLEAR = "\x1b[2J"


def test_so_do_the_verdicts_of_a_run_and_a_merge(project):
    project.install_stand_in()
    project.write("test_a.py", f"import pytest\ndef test_a(device): pytest.skip({CLEAR!r})")
    shard = project.run("test_a.py", "--device=standin", "--shard=1/1", "--color=no")
    for done in (shard, project.lanewise("merge", "out1", "--out=all")):
        assert (CLEAR in done.output, "most with: \\x1b[2J" in done.output) == (False, True), done.output
