"""Diffs of runs that did not test what they were asked to: a toolchain, or a device."""

import pytest

STEADY = {"mma/t.py::steady": "pass"}
NVRTC = {"name": "nvrtc", "version": "12.5", "path": "/lib/libnvrtc.so", "sha256": "a", "support_sha256": "b"}
DEVICE = {"name": "cuda:0", "target": "cuda/sm_90", "compiler": NVRTC}


@pytest.fixture
def naming(make_run):
    def make(toolchain, folder=None, *, devices=(DEVICE,), **options):
        recorded = {"toolchain": {"name": toolchain, "folder": folder}} if folder else {}
        cases = {"mma/t.py::steady": [{"status": "pass", "kind": None}] * len(devices)}
        return make_run(cases, devices=list(devices), options={"toolchain": toolchain, **options}, **recorded)

    return make


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (["old"], ["new"], 7),
        ([None], ["new"], 7),
        (["nvrtc==12.5.82"], ["/opt/cuda"], 7),
        (["a/cuda"], ["b/cuda"], 7),
        (["cuda", "/srv/cuda"], ["/opt/cuda", "/opt/cuda"], 7),
        ([None], [None], 0),
        (["drop"], ["./drop/"], 0),
        (["../drop"], ["/srv/drop"], 0),
        (["link", "/opt/cuda"], ["/opt/cuda", "/opt/cuda"], 0),
        (["nvrtc==12.5.82", "/one/cache"], ["NVRTC == 12.5.82", "/another/cache"], 0),
    ],
    ids=str,
)
def test_two_names_for_one_compiler_are_not_compared(naming, diff, old, new, code):
    runs = naming(*old), naming(*new)
    for got, said in (diff(*runs), diff(*reversed(runs))):
        assert got == code
        assert "/lib/libnvrtc.so" in said["reasons"][0] if code else "same compiler" in said["warnings"][0]


def test_older_runs_of_two_packs_count_as_two_names(naming, diff):
    assert diff(naming(None, prebuilt="packs/old"), naming(None, prebuilt="packs/new"))[0] == 7
    assert diff(naming(None, prebuilt="packs/old"), naming(None, prebuilt="./packs/old/"))[0] == 0


def test_an_older_and_a_newer_run_of_one_pack_name_one_toolchain(naming, make_run, diff):
    recorded = {"options": {"prebuilt": "pack"}, "toolchain": {"name": "drop", "folder": "/drop"}}
    assert diff(naming(None, prebuilt="pack"), make_run(STEADY, devices=[DEVICE], **recorded))[0] == 0


@pytest.mark.parametrize(
    "difference",
    [
        {"compiler_options": ["-O0"]},
        {"devices": [DEVICE | {"assembler": "driver (590)"}]},
        {"devices": [DEVICE | {"route": "level_zero"}]},
        {"devices": [DEVICE | {"compiler": NVRTC | {"sha256": "c"}}]},
        {"devices": [DEVICE | {"compiler": NVRTC | {"build": "IGC_DisableIGCOptimizations=1"}}]},
        {"devices": [DEVICE | {"compiler": NVRTC | {"front_ends": [{"name": "icpx", "sha256": "c"}]}}]},
        {"devices": [DEVICE, DEVICE | {"name": "cuda:1", "compiler": NVRTC | {"sha256": "c"}}]},
    ],
)
def test_any_real_difference_keeps_them_comparable(naming, diff, difference):
    code, said = diff(naming("old"), naming("new", **difference))
    assert (code, said["warnings"]) == (0, [])


@pytest.mark.parametrize(
    ("cases", "header", "code"),
    [
        ({"a": ["pass", "skip"]}, {}, 1),
        ({"a": ["fail", "skip"]}, {}, 1),
        ({"a": "known xfail compile compiled"}, {}, 1),
        ({"a": {"status": "known", "execution": None, "waiver": {"origin": "user", "reason": "xfail"}}}, {}, 1),
        ({"a": ["pass", "skip"], "b": ["skip", "pass"]}, {}, 0),
        ({"a": "known xfail"}, {}, 0),
        ({"a": "known xfail compile compiled"}, {"command": "build"}, 0),
        ({"a": "fail compile compiled"}, {"command": "fuzz build"}, 0),
    ],
)
def test_a_device_that_launched_nothing_blocks_whatever_the_exit_code(make_run, diff, cases, header, code):
    got, said = diff(make_run(cases, **header), make_run(cases, "12.6", **header))
    assert (got, ["launched no kernel on cuda:" in reason for reason in said["reasons"]]) == (code, [True] * code)


def built_by(*names):
    return {"status": "pass", "kind": None, "stages": [{"name": name, "version": "1"} for name in names]}


def test_a_test_that_launches_nothing_does_not_speak_for_the_compiler(make_run, diff):
    cases = {"a": built_by("triton", "ptxas"), "b": {"status": "pass", "kind": None, "execution": None}}
    code, said = diff(make_run(cases), make_run(cases, "12.6"))
    assert (code, "they built no case" in said["reasons"][0]) == (7, True)


@pytest.mark.parametrize(("stages", "code"), [(["ptxas"], 0), (["triton", "ptxas"], 7), ([], 7)])
def test_compiler_options_reach_only_the_guests_in_ptx(make_run, diff, stages, code):
    cases = {"a": built_by(*stages)}
    assert diff(make_run(cases), make_run(cases, options={"compiler_options": ["--maxrregcount=24"]}))[0] == code


@pytest.mark.parametrize(
    ("stages", "options", "code"),
    [
        (["triton", "ptxas"], {"toolchain": "drop"}, 0),
        ([], {"assembler": "drop"}, 0),
        (["ptxas"], {"toolchain": "drop"}, 1),  # which NEW still takes
        (["triton", "ptxas"], {}, 1),  # the runner has lost Triton
    ],
)
def test_a_kernel_that_the_named_toolchain_never_sees_is_not_lost(make_run, diff, stages, options, code):
    old = make_run(STEADY | {"a": built_by(*stages)}, devices=[DEVICE | {"guest_dialects": ["triton", "ptx", "cubin"]}])
    device = DEVICE | {"guest_dialects": ["ptx"], "compiler": NVRTC | {"sha256": "c"}}
    got, said = diff(old, make_run(STEADY | {"a": "skip"}, devices=[device], options=options))
    assert (got, len(said["not_retested"])) == (code, 1 - code)
