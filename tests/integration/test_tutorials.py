"""Follows each tutorial as its reader would: saves its files, and runs its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"
# Words that each tutorial tells its reader to expect.
SHOWN = {
    "test-your-kernel": ["mismatch", "order of the threads", "emulated", "pack: "],
    "gate-a-drop": ["known issue", "BLOCKED: 1 new failure", "ACCEPTED: 1 waived"],
    "conformance": ["n/a", "1 of 1 faults caught", "not run", "no case", "first/report.html"],
}


@pytest.mark.parametrize("name", [page.stem for page in sorted(TUTORIALS.glob("*.md"))])
def test_a_tutorial_ends_each_step_as_it_says(project, need, lacking, name):
    need("host:32" if name == "test-your-kernel" else "sim:gfx942")
    environment = project.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (TUTORIALS / f"{name}.md").read_text()):
        if language != "sh":
            project.write(block.split()[1], block)  # its first line is a comment with its name
            continue
        for line in block.splitlines():
            done = subprocess.run(line, shell=True, cwd=project.folder, env=environment, capture_output=True, text=True)
            printed += done.stdout + done.stderr
            if done.returncode == 6:
                lacking(done.stdout)
            assert done.returncode == int(line.partition("# exits ")[2] or 0), f"{line}\n{printed}"
    assert [words for words in SHOWN[name] if words not in printed] == [], printed
