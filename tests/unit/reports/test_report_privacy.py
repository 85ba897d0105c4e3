"""A report names no one's home folder, though another user may have made the run."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("home", "header"),
    [
        ("/home/zelda", {}),
        ("/Users/zelda", {}),
        ("/gpfs/fs1/home/zelda", {}),
        ("/scratch/zelda", {"homes": ["/scratch/zelda"]}),
        ("/scratch/zelda", {"versions": {"python": "/scratch/zelda/.pyenv/3.11"}}),
    ],
)
def test_another_users_home_is_in_no_format(make_run, lanewise, monkeypatch, home, header):
    monkeypatch.setenv("HOME", "/")
    failure = {
        "kind": "compile",
        "detail": f"{home}/a.h:1: error: no",
        "rerun": f"lanewise run --toolchain {home}/drop --compiler-option=-I{home}/inc",
        "triage": {"built_alone": f"not tried: {home}/a.h"},
        "replay": f"replays/a{home.replace('/', '-')}-0123abcd",
    }
    skip = {"status": "skip", "kind": None, "reason": f"no {home}/data"}
    header = header | {"selection": {"targets": [f"{home}/t.py"]}}
    old = make_run({f"t.py::a[{home}]": "pass", "t.py::b": "pass"}, **header)
    new = make_run({f"t.py::a[{home}]": failure, "t.py::b": skip}, options={"config": f"{home}/l.toml"}, **header)
    other = make_run({"t.py::b": "pass"}, **header | {"selection": {}})
    texts = [lanewise("report", new, "--out", "out", "--format", "text").out]
    texts += [lanewise("diff", old, new, "--out", "out").out, lanewise("diff", other, new, "--out", "out/no").out]
    for text in (*texts, *(path.read_text() for path in Path("out").rglob("*.*"))):
        assert "zelda" not in text
        assert "~/" in text
    assert 'rerun: lanewise run --toolchain ~/drop --compiler-option=-I"$HOME"/inc' in texts[0]
    assert "/replays/*-0123abcd" in texts[0]
