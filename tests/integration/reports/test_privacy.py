"""Results, reports and replay folders are sent to others, with no fixture's value and no home folder in them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

RAISING = """
    import dataclasses, pytest

    @dataclasses.dataclass
    class ProjectConfig:
        token: str
        n: int = 3

    @pytest.fixture
    def config(): return ProjectConfig("SECRET" + "-value")

    @pytest.fixture
    def broken(config):
        local = config.token  # SECRET source
        raise OSError("no licence")

    @pytest.fixture
    def untidy(config):
        yield
        assert config.n == 5

    def check(config):
        assert config.n == 4  # SECRET source

    def test_bare(device, config): check(config)
    def test_message(device, config): assert config.token == "other", "wrong token\\nask for another"
    def test_setup(device, broken): pass
    def test_teardown(device, untidy): pass
    def test_lookup(device, config, absent): pass  # SECRET source
    def test_address(device, tmp_path): raise ValueError(f"{object()} in {tmp_path}")
    def test_chain(device, config):
        try:
            check(config)
        except AssertionError as error:
            raise RuntimeError(f"wrapped {error}") from error
    def test_group(device, config):
        try:
            check(config)
        except AssertionError as error:
            raise ExceptionGroup("several", [error, KeyError(1)]) from None
    @pytest.mark.xfail(strict=True, reason="soon")
    def test_xpass(device): pass
"""


def test_a_detail_has_the_exception_and_its_frames_but_no_values_or_source(project, host):
    project.write("test_a.py", RAISING)
    details = []
    for number, options in enumerate((["--tb=long", "--showlocals", "--full-trace", "-vv"], ["--tb=native"])):
        output = project.pytest("test_a.py", "--lw-device=host:32", f"--lw-out=out{number}", *options).output
        cases = [line for line in project.results(f"out{number}") if line["type"] == "case"]
        details.append({case["id"].partition("::test_")[2]: case["detail"] for case in cases})
        assert "SECRET" in output
        assert "SECRET" not in (project.folder / f"out{number}/results.jsonl").read_text()
    assert details[0] == details[1]
    said = {name: detail.splitlines() for name, detail in details[0].items()}
    bare = "AssertionError: raised at test_a.py:23 in check"
    assert said["bare"] == [bare, "  test_a.py:25 in test_bare", "  test_a.py:23 in check"]
    assert said["message"] == ["AssertionError: wrong token", "  ask for another", "  test_a.py:26 in test_message"]
    assert said["setup"] == ["OSError: no licence", "  test_a.py:15 in broken"]
    assert said["teardown"][0] == "AssertionError: raised at test_a.py:20 in untidy"
    assert said["lookup"][0] == "FixtureLookupError: fixture 'absent' not found"
    assert (said["chain"][0], said["chain"][2]) == ("RuntimeError: wrapped", f"caused by {bare}")
    assert {f"including {bare}", "including KeyError: 1"} <= set(said["group"])
    assert said["xpass"] == ["[XPASS(strict)] soon"]


AT_HOME = """
    import os, numpy as np, pytest
    from lanewise import Kernel, Out, assert_exact

    TEXT = '#include <a.h>\\nextern "C" __global__ void k(int* y) { *y = %s; }'

    @pytest.mark.parametrize("data", [os.path.expanduser("~/data")])
    @pytest.mark.parametrize("value", ["name()[y[0] & 1] > 0", "name(1)"])
    def test_a(device, value, data):
        kernel = Kernel("k", cuda=TEXT % value, options=[f'-DDATA="{data}"'])
        assert_exact(device.launch(kernel, Out(1, np.int32), threads=1)[0], np.int32([0]))

    def test_skips(device): pytest.skip(f"there is no {os.path.realpath(os.environ['HOME'])}/data")
    def test_raises(device): open(os.path.expanduser("~/absent"))
"""


def test_no_file_that_is_sent_names_the_home_and_its_commands_still_work(project, host):
    real, home = project.folder / "disk/zelda-real", project.folder / "zelda"
    project.write("disk/zelda-real/my inc/a.h", "inline const char* name() { return __FILE__; }")
    project.toolchain("disk/zelda-real/drop")
    project.write("disk/zelda-real/work/lanewise.toml", "")
    project.write("disk/zelda-real/work/test_a.py", AT_HOME)
    project.write("disk/zelda-real/work/pytest.ini", "")
    home.symlink_to(real)
    project.folder = real / "work"
    project.environment |= {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    options = "--device=host:32", "--toolchain", home / "drop", f"--compiler-option=-I{home}/my inc"
    run = project.run(home / "work/test_a.py", *options, "--config", home / "work/lanewise.toml")
    assert run.lines[0]["devices"][0]["compiler"]["path"] == str(real / "drop/bin/c++"), run.output
    project.write("cut/results.jsonl", "")
    project.lanewise("report", "out1", "--out", "sent")
    project.lanewise("diff", "out1", "out1", "--out", "sent")
    project.lanewise("diff", home / "work/cut", "out1", "--out", "sent/cut")
    sent = [*project.folder.glob("sent/**/*.*"), *project.folder.glob("out1/replays/*/**/*")]
    assert {"module.bin", "replay.json", "diff.json", "report.html", "a.h"} <= {path.name for path in sent}
    for path in filter(Path.is_file, sent):
        assert b"zelda" not in bytes(path.relative_to(project.folder)) + path.read_bytes(), path

    (folder,) = (path.parent for path in sent if path.name == "module.bin")
    assert project.lanewise("replay", folder).code == 1
    command = json.loads((folder / "replay.json").read_text())["rerun"]
    again = subprocess.run(
        ["sh", "-c", f"{command} --triage 0"], cwd=project.folder, env=project.environment, capture_output=True
    )
    assert (again.returncode, b"1 of 1 compared elements are wrong" in again.stdout) == (1, True), again


@pytest.mark.parametrize(
    ("home", "text", "hidden"),
    [
        ("/data/al", "/data/al/x /data/alice/x /data/al.old at /data/al.", "~/x /data/alice/x /data/al.old at ~."),
        ("/data/al/", "-I/data/al/x \x1b[1m/data/al/x ../../data/al/t.py ../al", "-I~/x \x1b[1m~/x ~/t.py ~"),
        ("/home/al", "/home/alice/x -I/Users/bo/x /root/x", "~other/x -I~other/x ~other/x"),
        ("/root", "/root/x -I/root /opt/root/x tests/home/a.py /rooted", "~/x -I~ /opt/root/x tests/home/a.py /rooted"),
        ("/", "/usr/bin/c++ /home/al/x a / b", "/usr/bin/c++ ~other/x a / b"),
        ("/data/zoë", r"t[/data/zo\xeb/x] /data/zoë/x", "t[~/x] ~/x"),
    ],
)
def test_only_whole_homes_are_hidden(home, text, hidden):
    from lanewise.support.homes import Homes

    assert Homes([home]).hide(text) == hidden


def test_a_shell_puts_the_home_back_into_a_command():
    from lanewise.support.homes import Homes

    home = "/data/o'neil jr"
    words = [home, f"{home}/a b", f"--x=-I{home}/$y", f"t.py::t[{home}-x {home}/~]", "", "~"]
    command = Homes([home]).hide_in_command(shlex.join(words))
    printed = subprocess.check_output(["/bin/sh", "-c", f"printf '%s\\n' {command}"], env={"HOME": home}, text=True)
    assert (printed.splitlines(), command.count("neil")) == (words, 1)
