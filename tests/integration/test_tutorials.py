"""Follows each tutorial as its reader would: saves its files, and runs its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIALS = Path(__file__).parents[2] / "docs" / "tutorials"
# Words that each tutorial tells its reader to expect, apart from its blocks of output.
SHOWN = {
    "test-your-kernel": ["mismatch", "order of the threads", "emulated", "pack: "],
    "gate-a-drop": ["ACCEPTED: 1 passed, 1 known", "BLOCKED: 1 new failure", "1 still failing", "ACCEPTED: 1 waived"],
    "conformance": ["n/a", "ACCEPTED: 1 of 1 faults caught", "not run", "no case", "first/report.html"],
}


def words_of(text):
    return " ".join(re.sub(r"\d+", "0", text).split())


@pytest.mark.parametrize("name", [page.stem for page in sorted(TUTORIALS.glob("*.md"))])
def test_a_tutorial_ends_each_step_as_it_says(project, need, lacking, name):
    need("host:32" if name == "test-your-kernel" else "sim:gfx942")
    environment = project.environment | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed, quoted = "", []
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (TUTORIALS / f"{name}.md").read_text()):
        if language == "text":
            quoted += [line.removesuffix("...").strip() for line in block.splitlines()]
            continue
        if language != "sh":
            project.write(block.split()[1], block)  # its first line is a comment with its name
            continue
        for line in block.splitlines():
            done = subprocess.run(line, shell=True, cwd=project.folder, env=environment, capture_output=True, text=True)
            printed += done.stdout + done.stderr
            if done.returncode == 6:
                lacking(done.stdout)
            assert done.returncode == int(line.partition("# exits ")[2] or 0), f"{line}\n{printed}"
    # Counts and values change as suites grow, so only the words of the quoted output must match.
    assert [line for line in quoted if words_of(line) not in words_of(printed)] == [], printed
    assert [words for words in SHOWN[name] if words not in printed] == [], printed
