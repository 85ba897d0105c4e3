"""docs/findings.md and the shipped known issues say the same, and ci/findings.py notices when runs do not."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lanewise.capabilities import CompilerInfo
from lanewise.results.waivers import shipped_waivers

ROOT = Path(__file__).parent.parent
SQUARE = "regress/test_found.py::test_found[program=odd_square.or_15-level=default]"


def tables():
    for text in re.findall(r"(?m)^\| Bug \|.*\n(?:\|.*\n)+", (ROOT / "docs" / "findings.md").read_text()):
        head, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.splitlines())
        yield head[1:], {bug.replace("\\", ""): cells for bug, *cells in rows}


@pytest.mark.parametrize(("number", "compiler"), list(enumerate(["nvrtc", "intel-opencl-rt"])))
def test_the_table_marks_just_the_releases_that_are_waived(number, compiler):
    versions, rows = list(tables())[number]
    waived = {
        (waiver.reason, version)
        for waiver in shipped_waivers()
        for version in versions
        if any(case.startswith(("regress/", "composed/")) for case in waiver.cases)
        and any(CompilerInfo(compiler, version, "", "", "") in releases for releases in waiver.compilers)
    }
    assert waived
    assert waived == {(bug, version) for bug in rows for version, cell in zip(versions, rows[bug], strict=True) if cell}


@pytest.mark.parametrize(
    ("version", "status", "code", "says"),
    [
        ("13.5.79", "fail", 0, "+ 15 | 1 |"),
        ("13.5.79", "pass", 1, "no case shows that"),
        ("13.3.33", "fail", 1, f"no known issue covers the mismatch of {SQUARE}"),
    ],
)
def test_the_script_compares_runs_with_the_known_issues(tmp_path, version, status, code, says):
    device = {"name": "cuda", "target": "cuda/sm_90", "compiler": {"name": "nvrtc", "version": version}}
    case = {"id": SQUARE, "device": "cuda", "target": "cuda/sm_90", "status": status}
    lines = [
        {"type": "run", "format": 1, "devices": [device]},
        {"type": "case", **case, "kind": "mismatch" if status == "fail" else None},
        {"type": "end", "cases": 1, "exit_code": 0},
    ]
    (tmp_path / "results.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    done = subprocess.run([sys.executable, ROOT / "ci" / "findings.py", tmp_path], capture_output=True, text=True)
    assert done.returncode == code
    assert says in done.stdout + done.stderr
