"""What lanewise.toml does to a run."""

import pytest

NUMBERING = "warp/test_masks.py::test_numbering[size=32]"  # which the stand-in leaves unwritten


def waiver(kind="unwritten", more=""):
    return f'[[waiver]]\ncase = "warp/*"\ntarget = "standin/*"\ncompiler = ">=1"\nkind = "{kind}"\n{more}\n'


def test_the_users_waiver_comes_before_a_shipped_one_and_idle_ones_are_named(project):
    project.install_stand_in()
    shipped = {"case": "warp/*", "target": "standin/*", "compiler": "==1.0", "kind": "unwritten", "reason": "shipped"}
    project.ship_waiver(shipped)
    idle = waiver(more='ticket = "OLD-1"\nexpires = 2001-01-01') + waiver("crash", 'ticket = "CRASH-2"')
    project.write("lanewise.toml", idle + waiver(more='ticket = "OURS-3"'))
    project.write("idle.toml", idle)

    run = project.run(NUMBERING, "--device", "standin", "-p", "known")
    assert (run.code, run.lines[1]["waiver"]["origin"], run.lines[1]["waiver"]["ticket"]) == (0, "user", "OURS-3")
    assert "triage" not in run.lines[1]
    assert [line for line in run.output.splitlines() if "waiver" in line and "warning" in line] == [
        "warning: expired waiver, since 2001-01-01: warp/* (OLD-1)",
        "warning: unused waiver: warp/* (CRASH-2)",
    ]
    known = project.run(NUMBERING, "--device", "standin", "-p", "known", "--config", "idle.toml").lines[1]
    assert (known["waiver"]["origin"], known["triage"]["fresh_process"], "replay" in known) == (
        "shipped",
        "fails",
        True,
    )


@pytest.mark.parametrize(
    ("require", "code", "words"),
    [
        ('devices = "standin"\nmin_native_cases = 1', 0, "ACCEPTED"),
        ('devices = "standin"\nmin_native_cases = 2', 6, "at least 2 native cases are required, but 1 ran"),
        ('devices = "standin"\nfeatures = "scan"', 6, "feature scan is required"),
        ('devics = "standin"', 4, "did you mean 'devices'"),
    ],
)
def test_requirements_hold_even_under_plain_pytest(project, require, code, words):
    project.install_stand_in()
    project.write(
        "test_a.py", "import lanewise\ndef test_a(device): device.launch(lanewise.Kernel('k', cuda=''), threads=1)"
    )
    project.write("lanewise.toml", f"[require]\n{require}")
    run = project.pytest("test_a.py")
    assert (run.code, words in run.output) == (code, True), run.output


@pytest.mark.parametrize(
    ("config", "more", "words"),
    [("[require]\nmin_native_cases = 5", "", "native cases"), ("", "def test_b(): assert 0", "use no device")],
)
def test_an_old_failure_does_not_hide_a_shortfall_from_the_gate(project, config, more, words):
    project.install_stand_in()
    project.write("lanewise.toml", config)
    project.write(
        "test_a.py",
        f"import lanewise\ndef test_a(device): assert device.launch(lanewise.Kernel('k', cuda=''), threads=1)\n{more}",
    )
    project.run("./test_a.py", "--device", "standin")
    project.run("test_a.py", "--device", "standin")
    gate = project.lanewise("diff", "out1", "out2")
    assert (gate.code, words in gate.output) == (1, True), gate.output
