"""`lanewise run` and `lanewise devices`: exit codes, results, and the choice of device."""

import json

import pytest

from lanewise.backends.targets import hardware

ONE_CASE = "warp/test_masks.py::test_numbering[size=32]"


@pytest.fixture
def mixed(project):
    project.install_stand_in()
    project.write(
        "test_mixed.py",
        """
        import pytest
        from lanewise import Kernel
        def test_passes(device): device.launch(Kernel("k", cuda=""), threads=1)
        def test_idles(device): pass
        @pytest.mark.xfail(run=False)
        def test_not_run(device): pass
        def test_raises(device): raise KeyError("oops")
        @pytest.fixture
        def broken(): raise OSError("in set-up")
        def test_setup(device, broken): pass
        @pytest.fixture
        def messy():
            yield
            raise OSError("in tear-down")
        def test_teardown(device, messy): pass
        @pytest.mark.requires(sub_group_size=64)
        def test_skips(device): pass
        @pytest.mark.xfail(reason="ticket 7")
        def test_expected(device): assert False
        """,
    )
    return lambda *arguments: project.run("test_mixed.py", "--device", "standin", *arguments)


def test_every_case_ends_with_a_result(mixed):
    run = mixed()
    assert (run.code, run.complete) == (1, True)
    assert {name: (case["status"], case.get("kind")) for name, case in run.cases.items()} == {
        "test_passes": ("pass", None),
        "test_idles": ("pass", None),
        "test_not_run": ("skip", None),
        "test_raises": ("fail", "error"),
        "test_setup": ("fail", "error"),
        "test_teardown": ("fail", "error"),
        "test_skips": ("skip", None),
        "test_expected": ("known", "mismatch"),
    }
    assert run.cases["test_idles"]["execution"] is None  # it launched nothing, so it is evidence of nothing


@pytest.mark.parametrize(
    ("arguments", "code", "complete", "words"),
    [
        (["-k", "passes or expected"], 0, True, "ACCEPTED"),
        (["-k", "passes or expected", "--strict"], 1, True, "FAILED"),
        (["-k", "skips"], 6, True, "every case skipped, most with: needs sub-group size 64"),
        (["-k", "idles or expected"], 6, True, "no case launched a kernel"),
        (["--color", "no", "-k", "passes"], 0, True, "ACCEPTED"),
        (["--log-format", "plain"], 4, False, "as in --log-format=VALUE"),
        (["-k", "nothing"], 5, False, "no case was selected"),
        (["-x"], 2, False, "INCOMPLETE: 4 of 8"),
        (["--device", "cdua"], 4, False, "did you mean 'cuda'"),
        (["--device", "host:16"], 4, False, "host:32, host:64"),
        (["--tier", "all"], 4, False, "invalid choice"),
        (["--timeout", "0"], 4, False, "positive number"),
        (["--toolchain", "nowhere"], 4, False, "not a folder"),
        (["--no-such-flag"], 4, False, "unrecognized"),
        (["wrap"], 4, False, "did you mean 'warp'"),
        (["--device", "cuda:99"], 6, False, "fix: "),
    ],
)
def test_exit_codes(mixed, arguments, code, complete, words):
    run = mixed(*arguments)
    assert (run.code, run.complete) == (code, complete), run.output
    assert words in run.output


def test_a_misspelt_marker_stops_the_run(project):
    project.install_stand_in()
    project.write("test_a.py", "import pytest\n@pytest.mark.requires(features=['balot'])\ndef test_a(device): pass")
    run = project.run("test_a.py", "--device", "standin")
    assert run.code == 4
    assert "test_a.py::test_a: unknown feature 'balot'; did you mean 'ballot'?" in run.output


@pytest.mark.parametrize(("how", "words"), [("yes", "fix: update the driver"), ("abort", "signal 6")])
def test_a_visible_gpu_that_does_not_work_is_never_passed_over(project, how, words):
    project.install_stand_in(STANDIN_VISIBLE="1", STANDIN_BROKEN=how)
    run = project.run(ONE_CASE)
    assert (run.code, run.lines) == (6, [])
    assert "its GPU is visible" in run.output
    assert words in run.output


def test_with_no_gpu_the_default_is_the_sycl_cpu(project, need):
    need("sycl:cpu")
    project.install_stand_in(STANDIN_BROKEN="yes")
    run = project.run(ONE_CASE)
    assert (run.code, [line["device"] for line in run.lines[1:-1]]) == (0, ["sycl:cpu"])
    assert "No GPU was tested" in run.output


def test_with_sycl_broken_the_default_is_the_host_and_a_warning(project, host):
    project.install_stand_in()
    project.write("site/dpctl.py", "raise ImportError('libsycl.so is missing')")
    run = project.run(ONE_CASE)
    assert (run.code, [line["device"] for line in run.lines[1:-1]]) == (0, ["host:32", "host:64"])
    assert "warning: device sycl:cpu: broken: dpctl cannot be imported: libsycl.so is missing" in run.output


def test_the_results_say_what_ran_and_are_not_overwritten_unasked(project, host):
    arguments = "run", ONE_CASE, "--device", "host:32", "--out", "out"
    header, case, end = project.lanewise(*arguments, "--seed", "7", out="out").lines
    assert (header["type"], header["format"], header["seed"]) == ("run", 1, 7)
    assert header["selection"]["targets"] == [ONE_CASE]
    assert len(header["devices"][0]["compiler"]["sha256"]) == 64
    assert (case["id"], case["target"], case["execution"], case["compared"]) == (ONE_CASE, "host/32", "emulated", 384)
    assert (end["type"], end["cases"], end["exit_code"]) == ("end", 1, 0)
    again = project.lanewise(*arguments, out="out")
    assert (again.code, again.lines) == (4, [header, case, end])
    assert project.lanewise(*arguments, "--overwrite", out="out").lines[0]["seed"] == 0


def test_inputs_depend_on_the_case_and_the_seed_alone(project, host):
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.mark.parametrize("n", [1, 2])
        def test_a(device, rng, n):
            pytest.skip(rng.bytes(8).hex())
        """,
    )

    def draws(*arguments):
        return {(line["id"], line["reason"]) for line in project.run("test_a.py", *arguments).lines[1:-1]}

    first = draws("--device", "host:32")
    assert len({reason for _, reason in first}) == 2
    assert draws("--device", "host", "-n", "2") == first
    assert draws("--device", "host:32", "--seed", "1").isdisjoint(first)


def test_devices_lists_every_back_end_with_its_state(project, host):
    project.install_stand_in(STANDIN_BROKEN="yes")
    backends = {each["backend"]: each for each in json.loads(project.lanewise("devices", "--json").output)}
    assert [device["sub_group_sizes"] for device in backends["host"]["devices"]] == [[32], [64]]
    assert (backends["standin"]["state"], backends["standin"]["fix"]) == ("broken", "update the driver")
    assert backends["cuda"]["state"] in ("not installed", "no device")
    assert "standin: broken\n  cause: standin:0: the driver is too old" in project.lanewise("devices").output


@pytest.mark.parametrize(
    ("vendor", "pci_class", "device", "seen"),
    [
        ("0x10de", "0x030200", "0x2330", ["nvidia"]),
        ("0x10de", "0x040300", "0x228b", []),  # a card's audio function
        ("0x1002", "0x120000", "0x74a1", ["amd"]),
        ("0x1002", "0x030000", "0x15bf", []),  # a laptop's screen
        ("0x8086", "0x038000", "0x0bd5", ["intel"]),
        ("0x8086", "0x030000", "0x9a49", []),  # integrated graphics
    ],
)
def test_hardware_is_seen_without_its_driver(project, monkeypatch, vendor, pci_class, device, seen):
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ROCM_PATH"):
        monkeypatch.delenv(variable, raising=False)
    for name, value in {"vendor": vendor, "class": pci_class, "device": device}.items():
        project.write(f"sys/bus/pci/devices/0000:01:00.0/{name}", f"{value}\n")
    assert [name for name in ("nvidia", "amd", "intel") if getattr(hardware, f"{name}_visible")(project.folder)] == seen


def test_nothing_is_replaced_by_a_run_that_never_begins_or_unasked(project, host):
    project.write("out/results.jsonl", "earlier")
    assert project.lanewise("run", ONE_CASE, "--device", "cuda:99", "--out", "out", "--overwrite").code == 6
    project.write("kept/pack.zip", "earlier")
    assert project.lanewise("build", ONE_CASE, "--target", "host:32", "--out", "kept").code == 4
    assert [(project.folder / name).read_text() for name in ("out/results.jsonl", "kept/pack.zip")] == ["earlier"] * 2
