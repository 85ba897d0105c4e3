"""Synthetic runs, and the commands that read them."""

import json
from dataclasses import dataclass
from itertools import count

import pytest

from lanewise.commands import main

_WAIVERS = {
    "shipped": {"origin": "shipped", "kind": "any", "reason": "a shipped bug"},
    "user": {"origin": "user", "kind": "any", "ticket": "T-1"},
    "expired": {"origin": "user", "kind": "any", "ticket": "T-1", "expires": "2020-01-01"},
    "xfail": {"origin": "user", "reason": "xfail: later"},
}


@dataclass
class Printed:
    code: int
    out: str
    err: str


def _case(name, result):
    """From its fields, or from words such as `known crash user emulated`."""
    line = {"type": "case", "id": name, "device": "cuda", "target": "cuda/sm_90", "execution": "native"}
    if isinstance(result, dict):
        return line | {"status": "fail", "kind": "mismatch"} | result
    line["status"], *words = result.split()
    if line["status"] == "skip":
        line |= {"execution": None, "reason": "needs type f16"}
    elif line["status"] != "pass":
        line |= {"kind": "mismatch", "detail": "1 of 32 compared elements are wrong"}
    for word in words:
        if word in _WAIVERS:
            line["waiver"] = _WAIVERS[word]
        else:
            line["execution" if word in ("simulated", "emulated", "compiled") else "kind"] = word
    return line


@pytest.fixture
def make_run(tmp_path):
    numbers = count()

    def make(results, version="12.5", *, target="cuda/sm_90", gpu=True, exit_code=None, ended=True, **header):
        """`results` has for each id a result, None if it is absent, or a list with one for each device."""
        cases = [
            _case(name, result) | {"device": f"cuda:{index}", "target": target}
            for name, listed in results.items()
            for index, result in enumerate(listed if isinstance(listed, list) else [listed] if listed else [])
        ]
        compiler = {"name": "nvrtc", "version": version, "sha256": version}
        devices = [
            {"name": name, "target": target, "model": "H100", "gpu": gpu, "compiler": compiler}
            | ({"gpu": False, "simulated": True} if target.endswith("-on-sim") else {})
            for name in sorted({"cuda:0", *(case["device"] for case in cases)})
        ]
        first = {"type": "run", "format": 1, "command": "run", "devices": devices, "seed": 0}
        failed = any(case["status"] in ("fail", "flaky") for case in cases)
        end = {"type": "end", "cases": len(cases), "exit_code": int(failed) if exit_code is None else exit_code}
        lines = [first | {"selection": {"targets": ["mma", "warp"], "keyword": ""}} | header, *cases, *[end] * ended]
        folder = tmp_path / f"run{next(numbers)}"
        folder.mkdir()
        (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return folder

    return make


@pytest.fixture
def lanewise(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Printed(main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def diff(lanewise):
    def as_json(old, new, *options):
        printed = lanewise("diff", old, new, "--format", "json", *options)
        return printed.code, json.loads(printed.out)

    return as_json
