"""That each benchmark runs, on a small problem, and that all ways of `verdict.py` can fail. Nothing is timed."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def figures(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, "--json", *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.fixture
def verdict(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("verdict")


@pytest.mark.parametrize("device", ["sycl:cpu", "cuda"])
def test_verdict_reports_both_speedups(need, device):
    need(device)
    found = figures("verdict.py", "--device", device, "--kernels", "4", "--workers", "1", "--tries", "1")
    assert found["kernels"] == 4
    for speedup, plain in (("speedup_serial", "plain_serial_seconds"), ("speedup_best", "plain_n1_seconds")):
        assert found[speedup] == pytest.approx(found[plain] / found["lanewise_seconds"], abs=0.01)
        assert found[f"builtin_{speedup}"] == pytest.approx(found[plain] / found["builtin_seconds"], abs=0.01)
    assert found["edited_kernel_seconds"] > 0


def test_verdict_has_1024_distinct_kernels(verdict, tmp_path):
    verdict.lay_out(tmp_path, "cuda", len(verdict.POINTS))
    listed = json.loads((tmp_path / "kernels.json").read_text())
    assert len({kernel["text"].replace(kernel["entry"], "") for kernel in listed}) == 1024


def test_a_wrong_answer_fails_every_way(verdict, need, tmp_path):
    need("sycl:cpu")
    verdict.lay_out(tmp_path, "sycl:cpu", 1)
    problem = tmp_path / "problem.py"
    problem.write_text(problem.read_text().replace("lane ^ operand", "lane ^ operand ^ 1"))
    for way in ("users", "builtin"):
        with pytest.raises(SystemExit, match="compared elements are wrong"):
            verdict.our_way(way, tmp_path, "sycl:cpu", 1)
    with pytest.raises(SystemExit, match="the shuffle is wrong"):
        verdict.plain_way(tmp_path, "sycl:cpu", 1, workers=0)


@pytest.mark.parametrize(
    ("command", "figure"),
    [
        ("tiers.py warp/test_vote.py --device host:32 --tier smoke", "smoke_launched_cases"),
        ("overhead.py --tries 1", "help_seconds"),
        ("growth.py --cases 20", "megabytes_10x"),
        ("fuzz.py --device host:32 --dialect cuda --seconds 0.5 -n 1 --basic", "megabytes_late"),
        ("large_results.py --results 1000", "report_megabytes"),
        ("history.py --runs 30 --cases 200", "history_megabytes"),
    ],
)
def test_the_others_run(host, command, figure):
    assert figures(*command.split())[figure] > 0
