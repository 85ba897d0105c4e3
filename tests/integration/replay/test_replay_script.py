"""replay.py's exit code: 0 and 1 speak of the kernel, and whatever else goes wrong is 2."""

import json
import shutil
import subprocess
import sys

import pytest

from lanewise.replay import script

WRITES = "memory[0] ^= 1"


def replay(project, launch=WRITES, *, kind="crash", head="", options=(), damage=None):
    """Of a kernel that had one output of 4 bytes, and never reached a comparison."""
    output = {"name": "argument1", "role": "out", "offset": 0, "bytes": 4}
    about = {
        **dict.fromkeys(("files", "options", "include_folders"), ()),
        "format": script.FORMAT,
        "id": "test_a",
        "kind": kind,
        "model": "a model",
        "compiler": {"name": "a compiler", "version": "1"},
        "module": "launcher.py",
        "timeout": 1,
        "compared": None,
        "launch": {"of": 1, "bytes": 8, "arguments": [output]},
    }
    project.write("replay.json", json.dumps(about | (damage or {})))
    project.write("launcher.py", f"{head}\ndef run(memory, arguments): {launch}\ndef load(*_): return run")
    shutil.copy(script.__file__, project.folder / "replay.py")
    done = subprocess.run([sys.executable, *options, project.folder / "replay.py"], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("how", "code", "words"),
    [
        ({}, 0, "passes: the launch ends"),
        ({"launch": "return 'the kernel faulted'"}, 1, "fails: the kernel faulted"),
        ({"launch": "memory[5] ^= 1"}, 1, "outside its outputs"),
        ({"launch": "__import__('time').sleep(60)"}, 1, "Timeout"),
        ({"launch": "raise MemoryError('no room')"}, 2, "undecided: it cannot run here: MemoryError('no room')"),
        ({"launch": "pass"}, 2, "may never have run"),
        ({"kind": "launch"}, 2, "use `lanewise replay`, which repeats the checks"),
        ({"head": "import no_such_binding"}, 2, "no_such_binding"),
        ({"head": "raise SystemExit(0)"}, 2, "SystemExit"),
        ({"damage": {"format": 99}}, 2, "format 99"),
        ({"damage": {"files": ["inputs.npz"]}}, 2, "FileNotFoundError"),
        ({"options": ["-I", "-S"]}, 2, "No module named 'numpy'"),
    ],
)
def test_only_the_kernel_passes_or_fails(project, how, code, words):
    actual, output = replay(project, **how)
    assert (actual, words in output) == (code, True), output
