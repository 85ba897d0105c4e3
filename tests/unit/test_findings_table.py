"""ci/findings.py, which checks the shipped known issues against runs of each release."""

import json
import runpy
from pathlib import Path

import pytest

main = runpy.run_path(str(Path(__file__).parents[2] / "ci" / "findings.py"))["main"]

# Two entries with one reason cover these under NVRTC 13.0.88.
ADDED, SUBTRACTED = (f"composed/test_sweeps.py::test_followed[op={op}.u16x2-last=constant]" for op in ("vadd", "vsub"))
SOUND = "warp/test_vote.py::test_vote[op=any]"


def write_run(folder, statuses):
    device = {"name": "cuda", "target": "cuda/sm_90", "compiler": {"name": "nvrtc", "version": "13.0.88"}}
    lines = [{"type": "run", "format": 1, "devices": [device]}]
    for id, status in statuses.items():
        case = {"id": id, "device": "cuda", "target": "cuda/sm_90", "status": status, "execution": "native"}
        lines.append({"type": "case", **case, "kind": "mismatch" if status == "fail" else None})
    lines.append({"type": "end", "cases": len(statuses), "exit_code": 1})
    folder.mkdir()
    (folder / "results.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return str(folder)


def test_failures_are_counted_by_bug(tmp_path, capsys):
    assert not main([write_run(tmp_path / "run", {SOUND: "pass", ADDED: "fail", SUBTRACTED: "fail"})])
    assert capsys.readouterr().out.endswith("| `packed_constant` | 2 |\n")


@pytest.mark.parametrize(
    ("statuses", "problem"),
    [
        ({SOUND: "fail"}, f"no known issue covers the mismatch of {SOUND}"),
        ({ADDED: "fail", SUBTRACTED: "pass"}, "no case fails of"),
        ({SOUND: "skip"}, "no case passed on the device"),
    ],
)
def test_a_disagreement_is_named(tmp_path, capsys, statuses, problem):
    assert main([write_run(tmp_path / "run", statuses)])
    assert problem in capsys.readouterr().err


def test_one_run_of_a_release_cannot_hide_another(tmp_path):
    runs = [write_run(tmp_path / status, {SOUND: status}) for status in ("fail", "pass")]
    assert "are both runs of 13.0.88" in main(runs)
