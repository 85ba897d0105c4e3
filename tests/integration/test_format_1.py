"""What an earlier release stored opens whole. Later releases may add keys, but may not drop or change one."""

import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lanewise import Kernel
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.build.packs import Pack, PackBuilder
from lanewise.results.config import load_config
from lanewise.results.reader import read_run

STORED = Path(__file__).parents[1] / "formats" / "1"
RUNS = ("old", "new", "shard1", "shard2", "host32", "sm_90")
MISMATCH = "1 of 32 compared elements are wrong", "[5]: expected 8, got 9"
OVERRUN = ("the kernel changed 4 bytes outside its outputs",)
REPLAYS = pytest.mark.parametrize(
    ("run", "test", "device", "words"),
    [
        ("new", "test_add", "host:32", MISMATCH),
        ("new", "test_spill", "host:32", OVERRUN),
        ("shard1", "test_add", "sycl:cpu", MISMATCH),
    ],
    ids=["host", "overrun", "sycl"],
)
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored binaries are for x86-64")


@pytest.fixture
def stored(project):
    """A copy, since commands write beside what they read. Commands run outside the folder of its lanewise.toml."""
    shutil.copytree(STORED, project.folder, dirs_exist_ok=True)
    return project


def lines_of(run):
    return [json.loads(line) for line in (STORED / run / "results.jsonl").read_text().splitlines()]


def by_id(lines):
    return {line["id"]: line for line in lines if line["type"] == "case"}


def part_like(now, then):
    """`now`, without the keys that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: part_like(now[key], value) for key, value in then.items() if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(part_like, now, then))
    return now


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def replay_folder(run, test):
    return f"{run}/{by_id(lines_of(run))[f'cases.py::{test}']['replay']}"


@pytest.mark.parametrize("name", RUNS)
def test_the_reader_keeps_every_key_and_value(name):
    header, *cases, end = lines_of(name)
    run = read_run(STORED / name)
    assert (run.complete, run.exit_code) == (True, end["exit_code"])
    assert part_like(run.header, header) == header
    assert part_like([{"type": "case", **case.to_json()} for case in run.cases], cases) == cases


@pytest.mark.parametrize("name", ["new", "sm_90"])
def test_a_report_has_every_case_with_its_result_and_message(stored, name):
    done = stored.lanewise("report", name)
    assert done.code == 0, done.output
    reported = {
        each.get("name"): each for each in ElementTree.parse(stored.folder / name / "report.xml").iter("testcase")
    }
    page, cases = (stored.folder / name / "report.html").read_text(), by_id(lines_of(name))
    assert reported.keys() == cases.keys()
    tags = {"pass": [], "fail": ["failure"], "flaky": ["failure"], "skip": ["skipped"], "known": ["skipped"]}
    for case_id, case in cases.items():
        results = [child for child in reported[case_id] if child.tag in ("failure", "error", "skipped")]
        assert [result.tag for result in results] == tags[case["status"]]
        said = "\n".join(f"{result.get('message')}\n{result.text}" for result in results)
        assert [key for key in ("reason", "detail", "rerun", "replay") if case.get(key, "") not in said] == []
        assert case_id.partition("[")[0] in page


def test_a_diff_gives_the_stored_verdict_in_the_stored_shape(stored):
    done = stored.lanewise("diff", "old", "new", "--config", "project/lanewise.toml", "--out", "diff")
    assert done.code == 1, done.output
    now, then = (json.loads(path.read_text()) for path in (stored.folder / "diff/diff.json", STORED / "diff.json"))
    for sentences in ("warnings", "evidence"):  # for a reader, so their wording is no part of the format
        assert type(now.pop(sentences)) is type(then.pop(sentences))
    assert part_like(now, then) == then


def test_shards_merge_with_all_their_results_and_replay_folders(stored):
    merged = stored.lanewise("merge", "shard1", "shard2", "--out", "merged", out="merged")
    assert (merged.code, merged.complete) == (1, True), merged.output
    cases = by_id([*lines_of("shard1"), *lines_of("shard2")])
    assert (len(merged.cases), part_like(by_id(merged.lines), cases)) == (len(cases), cases)
    header = {key: lines_of("shard1")[0][key] for key in ("command", "seed", "options", "versions", "devices")}
    assert part_like(merged.lines[0], header) == header
    assert files_under(stored.folder / "merged/replays") == files_under(STORED / "shard1/replays") != {}


@on_x86_64
def test_a_pack_runs_as_its_sources_did_under_the_stored_configuration(stored):
    stored.folder /= "project"
    stored.environment["CXX"] = "no-such-compiler"
    run = stored.run("cases.py", "--prebuilt", "../host32", "--triage", "0")
    assert run.code == 1, run.output
    from_source = {
        name: {key: case[key] for key in ("device", "status", "compared", "kind", "detail") if key in case}
        for name, case in by_id(lines_of("old")).items()
        if name.startswith("cases.py")
    }
    broken = from_source["cases.py::test_broken"]
    broken["detail"] = broken["detail"].replace("kernel:1:50", "cases.py:14:82").replace("kernel: In", "cases.py: In")
    assert part_like(by_id(run.lines), from_source) == from_source
    compiler = lines_of("host32")[0]["devices"][0]["compiler"]
    assert part_like(run.lines[0]["devices"][0]["compiler"], compiler) == compiler


def test_a_gpu_s_pack_still_has_the_binary_of_a_kernel():
    project, pack = STORED / "project", Pack(STORED / "sm_90")
    kernel = Kernel("add", cuda=project / "add.cu", options=[f"-I{project / 'include'}"])
    builder = PackBuilder(nvidia_targets.capabilities("sm_90"), pack, project)
    cubin = builder.build(kernel).module.content
    with zipfile.ZipFile(STORED / "sm_90/pack.zip") as archive:
        assert f"modules/{hashlib.sha256(cubin).hexdigest()}" in archive.namelist()
    assert (b".text.add\0" in cubin, pack.target, pack.compiler.version) == (True, "cuda/sm_90", "13.5.79")


@on_x86_64
@REPLAYS
def test_a_replay_still_fails_as_recorded(stored, need, run, test, device, words):
    need(device)
    done = stored.lanewise("replay", replay_folder(run, test))
    assert (done.code, [each for each in words if each not in done.output]) == (1, []), done.output


@on_x86_64
@REPLAYS
def test_a_folder_s_own_script_still_fails_as_recorded(stored, need, run, test, device, words):
    need(device)
    script = stored.folder / replay_folder(run, test) / "replay.py"
    done = subprocess.run([sys.executable, script], env=stored.environment, capture_output=True, text=True)
    assert (done.returncode, [each for each in words if each not in done.stdout]) == (1, []), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("rewrite", "code", "words"),
    [("cat", 1, MISMATCH[0]), ("{ echo '#undef BUG'; cat; }", 0, "all 32 compared elements are right")],
    ids=["same bug", "mended"],
)
def test_a_replay_compiles_its_recorded_source_header_and_options(stored, host, rewrite, code, words):
    toolchain = stored.toolchain("drop", rewrite=rewrite)
    done = stored.lanewise("replay", replay_folder("new", "test_add"), "--toolchain", toolchain)
    assert (done.code, words in done.output) == (code, True), done.output


def test_the_configuration_s_device_and_waiver_apply(stored, host):
    shutil.copytree(STORED / "project", stored.folder, dirs_exist_ok=True, ignore=lambda *_: ["lanewise.toml"])
    run = stored.run("cases.py", "-k", "waived", "--config", "project/lanewise.toml", "--compiler-option=-DBUG")
    then = by_id(lines_of("new"))["cases.py::test_waived"]
    then = {key: then[key] for key in ("device", "status", "waiver")}
    assert (run.code, part_like(list(run.cases.values()), [then])) == (0, [then]), run.output


def test_the_configuration_s_requirements_are_all_read():
    path = STORED / "project/lanewise.toml"
    required = json.loads(json.dumps(asdict(load_config(path).require)))
    written = tomllib.loads(path.read_text())["require"]
    assert part_like(required, written) == written
