"""Build here, and run there with no compiler."""

import hashlib
import json
import shutil
import zipfile

import pytest

from lanewise.build.packs import Pack
from lanewise.model.errors import UsageError


@pytest.fixture(scope="module")
def runner(shared_project, need):
    """The project after its build, moved to another path and robbed of its compiler."""
    need("host:32")
    project = shared_project
    project.write("k.cu", '#include "seven.h"\n__global__ void k(int* y) { *y = SEVEN + MORE; }')
    project.write("seven.h", "#define SEVEN 7")
    arguments = project.sample("packed"), "--target", "host:32", "--compiler-option=-DMORE=0", "-n", "2"
    assert project.lanewise("build", *arguments, "--toolchain", project.toolchain("cc"), "--out", "pack").code == 1
    project.folder = project.folder.rename(project.folder.with_name("elsewhere"))
    project.environment["CXX"] = "no-such-compiler"
    return project


@pytest.fixture(scope="module")
def run(runner):
    return runner.lanewise("run", "test_packed.py", "--prebuilt", "pack", "--out", "run", out="run")


def test_a_pack_runs_with_no_compiler(run):
    assert {name: (case["status"], case.get("kind"), case["execution"]) for name, case in run.cases.items()} == {
        "test_right": ("pass", None, "emulated"),
        "test_wrong": ("fail", "mismatch", "emulated"),
        "test_broken": ("fail", "compile", "compiled"),
        "test_made_in_the_body": ("fail", "error", None),
    }
    assert "undeclared_thing" in run.cases["test_broken"]["detail"]
    assert "is not in the pack" in run.cases["test_made_in_the_body"]["detail"]


def test_the_run_names_the_packs_toolchain(runner, run):
    header, built = run.lines[0], runner.results("pack")[0]
    assert header["devices"][0]["compiler"] == built["devices"][0]["compiler"]
    assert (header["options"]["prebuilt"], header["options"]["compiler_options"]) == ("pack", ["-DMORE=0"])


def test_replay_completes_the_triage_that_a_pack_cannot(runner, run, tmp_path):
    case = run.cases["test_wrong"]
    assert [outcome.partition(":")[0] for outcome in case["triage"].values()] == ["fails", "not tried", "not tried"]
    folder = shutil.copytree(runner.folder / "run" / case["replay"], tmp_path / "sent")

    def triage_after(toolchain):
        assert runner.lanewise("replay", folder, "--toolchain", toolchain).code == 1
        return json.loads((folder / "replay.json").read_text())["triage"]

    assert triage_after(runner.toolchain("another")) == case["triage"]  # which cannot speak for the pack's
    assert triage_after("cc") == dict.fromkeys(case["triage"], "fails")


def test_an_edited_header_is_not_served_stale(runner):
    for name in ("test_packed.py", "k.cu"):
        runner.write(f"edited/{name}", (runner.folder / name).read_text())
    runner.write("edited/seven.h", "#define SEVEN 8")
    edited = type(runner)(runner.folder / "edited")
    (case,) = edited.run("test_packed.py::test_right", "--prebuilt", "../pack").cases.values()
    assert (case["kind"], "is not in the pack" in case["detail"]) == ("error", True)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["run", "--prebuilt", "pack", "--device", "host:64"], 6, "built for host/32, but the device is host/64"),
        (["run", "--prebuilt", "pack", "--device", "sycl:cpu"], 6, "compile in their runtime"),
        (["run", "--prebuilt", "pack", "--toolchain", "cc"], 4, "--toolchain cannot apply"),
        (["run", "--prebuilt", ""], 4, "there is no pack"),
        (["build", "--target", "sycl/cpu"], 4, "only the device's own runtime compiles"),
    ],
)
def test_what_a_pack_cannot_do_is_said(runner, arguments, code, words):
    refused = runner.lanewise(*arguments, "test_packed.py")
    assert (refused.code, words in refused.output) == (code, True), refused.output


def test_an_incomplete_build_leaves_no_pack(runner):
    shutil.copytree(runner.folder / "pack", runner.folder / "again")
    arguments = "--target", "host:32", "--toolchain", "cc", "--out", "again", "--overwrite", "-x"
    assert runner.lanewise("build", "test_packed.py", *arguments).code == 2
    assert [path.name for path in (runner.folder / "again").iterdir()] == ["results.jsonl"]


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("modules/", lambda content: content + b"\0", "module .* does not match its hash"),
        ("modules/", lambda content: None, "is damaged"),
        ("index", lambda content: content.replace(b"-DMORE=0", b"-DMORE=1"), "index does not match its hash"),
        ("index", lambda content: content.replace(b'"format": 1', b'"format": 2'), "a pack of format 2"),
        ("index", lambda content: b"[]", "is not a pack"),
    ],
)
def test_an_altered_pack_is_refused(runner, tmp_path, member, change, words):
    with (
        zipfile.ZipFile(runner.folder / "pack" / "pack.zip") as old,
        zipfile.ZipFile(tmp_path / "pack.zip", "w") as new,
    ):
        new.comment = old.comment
        for name in old.namelist():
            if content := change(old.read(name)) if name.startswith(member) else old.read(name):
                new.writestr(name, content)
    with pytest.raises(UsageError, match=words):
        Pack(tmp_path)


def test_a_pack_that_is_cut_short_or_scratched_is_refused(runner, tmp_path):
    whole = (runner.folder / "pack" / "pack.zip").read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:-10], whole[:200] + bytes(50) + whole[250:]):
        (tmp_path / "pack.zip").write_bytes(damaged)
        with pytest.raises(UsageError, match="is damaged"):
            Pack(tmp_path)


def test_no_path_in_a_pack_leads_outside_it(runner, tmp_path):
    with zipfile.ZipFile(runner.folder / "pack" / "pack.zip") as old:
        index = json.loads(old.read("index.json"))
    index["kernels"] = {key: {"module": "../../outside"} for key in index["kernels"]}
    text, pack = json.dumps(index).encode(), tmp_path / "a" / "pack.zip"
    pack.parent.mkdir()
    with zipfile.ZipFile(pack, "w") as new:
        new.comment = hashlib.sha256(text).hexdigest().encode()
        new.writestr("index.json", text)
        new.writestr("modules/../../outside", "a module")
    with pytest.raises(UsageError, match=r"a/pack\.zip is damaged"):
        Pack(pack)
    assert sorted(tmp_path.rglob("*")) == [pack.parent, pack]
