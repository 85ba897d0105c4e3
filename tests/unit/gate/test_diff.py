from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.gate.diff_cases import BLOCKING, judge, judge_all
from lanewise.model.errors import Kind
from lanewise.results.records import Case, Execution, Status

ID = "warp/t.py::t[x=1]"
STEADY = {"mma/t.py::steady": "pass"}
BUILT = {"status": "pass", "kind": None, "execution": "compiled"}
WAIVER = '[[waiver]]\ncase = "warp/*"\ntarget = "cuda/*"\ncompiler = "nvrtc>=12.6"\nkind = "mismatch"\nticket = "T-9"\n'


@pytest.mark.parametrize(
    ("old", "new", "change", "blocks"),
    [
        ("pass", "fail", "new failure", True),
        ("pass", "fail drift", "drift", True),
        ("pass", "flaky", "new flake", True),
        ("pass", "known shipped", "new failure", True),
        ("pass", "known", "new failure", True),
        ("pass", "known expired", "new failure", True),
        ("pass", "skip", "lost coverage", True),
        ("pass", None, "lost coverage", True),
        ("pass", "pass emulated", "lost coverage", True),
        ("pass emulated", "pass compiled", "lost coverage", True),
        ("pass", BUILT | {"execution": None}, "lost coverage", True),
        (BUILT | {"machine_code": "found: HMMA"}, BUILT | {"machine_code": "not checked"}, "lost coverage", True),
        (None, "fail", "new failure", True),
        ("skip", "fail compile", "new failure", True),
        ("fail", "fail crash", "changed kind", True),
        ("fail drift", "fail", "changed kind", True),
        ("known shipped", "known shipped crash", "changed kind", True),
        ("known xfail", "known xfail crash", "changed kind", True),
        ("pass", "known xfail crash", "new failure", True),
        ("known xfail", "known xfail", "waived", False),
        ("known user", "fail crash", "changed kind", True),
        ("flaky", "fail", "new failure", True),
        ("fail", "flaky", "new flake", True),
        (["pass", "pass"], ["fail", "pass"], "new failure", True),
        (["pass", "pass"], ["pass", "skip"], "lost coverage", True),
        (["fail crash", "pass"], ["fail crash", "fail"], "changed kind", True),
        (["pass", "pass"], ["known user", "skip"], "lost coverage", True),
        ("pass", "known user", "waived", False),
        ("fail", "known user crash", "waived", False),
        ("fail", "fail", "still failing", False),
        ("flaky", "flaky", "still failing", False),
        ("known shipped", "fail", "still failing", False),
        ("fail", "pass", "fixed", False),
        ("known shipped", "pass", "fixed", False),
        ("fail compile compiled", "pass", "fixed", False),
        ("fail", "skip", "not retested", False),
        ("fail", None, "not retested", False),
        ("fail", "pass emulated", "not retested", False),
        ("skip", "pass", "gained coverage", False),
        ("pass emulated", "pass", "gained coverage", False),
        ("skip", "skip", "skip", False),
        ("skip", None, "absent", False),
    ],
    ids=str,
)
def test_what_each_change_means(make_run, diff, old, new, change, blocks):
    code, said = diff(make_run(STEADY | {ID: old}), make_run(STEADY | {ID: new}, "12.6"))
    assert said["counts"] == {change: 1, "pass (native)": 1}
    assert (code, said["verdict"]) == ((1, "blocked") if blocks else (0, "accepted"))
    assert [entry["id"] for entry in said["regressions"]] == [ID] * blocks
    assert [entry["id"] for entry in said["fixes"]] == [ID] * (change == "fixed")


@st.composite
def results(draw):
    status = draw(st.sampled_from(Status))
    kind = None if status in (Status.PASS, Status.SKIP) else draw(st.sampled_from([Kind.MISMATCH, Kind.CRASH]))
    waiver = {"origin": draw(st.sampled_from(["user", "shipped"]))} if status is Status.KNOWN else None
    return Case(ID, "cuda", "cuda/sm_90", status, draw(st.sampled_from(Execution)), kind=kind, waiver=waiver)


@given(st.lists(results(), min_size=1, max_size=3), st.lists(results(), min_size=1, max_size=3))
def test_results_never_block_themselves_and_their_order_never_matters(old, new):
    assert judge_all(old, old[::-1]).change not in BLOCKING
    assert judge_all(old, new).change == judge_all(old[::-1], new[::-1]).change


def test_the_shortcut_for_unchanged_cases_agrees_with_the_rules():
    forms = product((Status.PASS, Status.SKIP), (None, *Execution), (None, "found: HMMA", "not checked: no tool"))
    cases = [Case("a", "cuda", "cuda/sm_90", status, how, machine_code=code) for status, how, code in forms]
    assert [pair for pair in product(cases, cases) if judge_all(pair[:1], pair[1:]) != judge(*pair)] == []


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        ({"ended": False}, "is incomplete: it has no end line"),
        ({"exit_code": 2}, "is incomplete: it exited 2"),
        ({"seed": 1}, "the seed differs"),
        ({"target": "cuda/sm_80"}, "the set of targets differs"),
        ({"command": "build"}, "the command differs"),
        ({"selection": {"targets": ["warp"]}}, "the selection (targets) differs"),
        ({"selection": {"targets": ["mma", "warp"], "keyword": "xor"}}, "the selection (keyword) differs"),
    ],
)
def test_unlike_runs_are_not_compared_in_either_order(make_run, diff, difference, words):
    runs = make_run(STEADY), make_run(STEADY | {ID: "fail"}, **difference)
    for code, said in (diff(*runs), diff(*reversed(runs))):
        assert (code, said["verdict"], len(said["reasons"])) == (7, "not_comparable", 1)
        assert words in said["reasons"][0]


def test_the_order_of_suites_is_no_difference(make_run, diff):
    assert diff(make_run(STEADY), make_run(STEADY, selection={"targets": ["warp", "mma"]}))[0] == 0


@pytest.mark.parametrize(
    ("cases", "exit_code", "words"),
    [(STEADY, 6, "NEW exited 6"), (STEADY, 1, "NEW exited 1"), ({ID: "skip"}, 0, "no case"), ({}, 0, "no case")],
)
def test_a_run_that_is_bad_as_a_whole_is_blocked(make_run, lanewise, cases, exit_code, words):
    printed = lanewise("diff", make_run(cases), make_run(cases, "12.6", exit_code=exit_code))
    assert (printed.code, printed.out.startswith("BLOCKED"), words in printed.out) == (1, True, True)


@pytest.mark.parametrize(
    ("new", "waiver", "code", "warning"),
    [
        ("fail", WAIVER, 0, None),
        ("flaky", WAIVER, 0, None),
        ("known shipped", WAIVER, 0, None),
        ("fail crash", WAIVER, 1, "unused waiver: warp/* (T-9)"),
        ("skip", WAIVER, 1, "unused waiver: warp/* (T-9)"),
        ("fail", WAIVER.replace(">=", "<"), 1, "unused waiver: warp/* (T-9)"),
        ("fail", WAIVER + "expires = 2020-01-01", 1, "expired waiver, since 2020-01-01: warp/* (T-9)"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_waiver_written_after_the_run_accepts_only_what_it_names(make_run, diff, new, waiver, code, warning):
    Path("lanewise.toml").write_text(waiver)
    got, said = diff(make_run(STEADY | {ID: "pass"}), make_run(STEADY | {ID: new}, "12.6"))
    assert (got, said["warnings"], len(said["waived"])) == (code, [warning] * code, 1 - code)


def test_it_opens_with_the_verdict_and_the_environment(make_run, lanewise):
    new = make_run(STEADY, "12.6", options={"compiler_options": ["-O0", "-G"]})
    lines = [" ".join(line.split()) for line in lanewise("diff", make_run(STEADY), new).out.splitlines()]
    assert lines[:2] == ["ACCEPTED: 1 pass (native)", "nvrtc 12.5 to nvrtc 12.6 on cuda/sm_90 (H100)"]
    assert {"cuda/sm_90 compiler nvrtc 12.5 nvrtc 12.6", "option compiler_options none -O0 -G"} < set(lines[:8])


def test_it_warns_where_the_verdict_says_little_of_the_compiler(make_run, diff):
    old = make_run({ID: BUILT | {"compared": 64}}, versions={"lanewise": "1"})
    code, said = diff(old, make_run({ID: BUILT | {"compared": 32}}, versions={"lanewise": "2"}))
    assert code == 0
    for words, warning in zip(["same compiler", "releases of Lanewise", "fewer"], said["warnings"], strict=True):
        assert words in warning


def test_failures_are_grouped_by_likely_cause(make_run, diff):
    ids = {(type, x): f"warp/t.py::t[type={type}-n=4-x={x}]" for type in ("f16", "f32") for x in (-1, 2)}
    broken = {ids["f16", x]: {"triage": {"built_alone": "fails", "optimiser_off": "passes"}} for x in (-1, 2)}
    for line in (7, 8):
        broken[f"mma/t{line}.py::t"] = {"kind": "compile", "detail": f"failed\nk.cu({line}): error: no register {line}"}
    passing = dict.fromkeys([*ids.values(), *broken], "pass")
    passing["warp/t.py::t[type=f16-n=8-x=2]"] = "skip"  # so n=4 is still no clue
    _, said = diff(make_run(passing), make_run(passing | broken, "12.6"))
    assert [entry["cause"] for entry in said["regressions"]] == [
        *["compile: error: no register #"] * 2,
        *["mismatch in warp/t.py::t; all with type=f16; passes with the optimiser off"] * 2,
    ]


def test_bad_input_exits_4_and_is_named(make_run, lanewise):
    run = make_run(STEADY)
    Path("file").write_text("hello\n")
    for arguments in (["nowhere"], ["file"], [run, "--config", "file"], [run, "--out", "file"]):
        printed = lanewise("diff", run, *arguments)
        assert (printed.code, arguments[-1] in printed.err) == (4, True)


@pytest.mark.parametrize("sides", ["both", "old", "new"])
@pytest.mark.parametrize("stored", [{"unpacked": True}, {"detail": "kernel k is not in the pack p/pack.zip"}])
def test_a_kernel_that_a_pack_lacks_is_no_evidence(make_run, diff, sides, stored):
    unpacked = {"kind": "error", "execution": None} | stored
    old, new = (make_run(STEADY | {ID: unpacked if sides in ("both", side) else "pass"}) for side in ("old", "new"))
    code, report = diff(old, new)
    assert (code, report["verdict"]) == (7, "not_comparable")


def test_an_old_error_that_may_hide_a_new_failure_is_named(make_run, diff):
    code, report = diff(make_run(STEADY | {ID: "fail error"}), make_run(STEADY | {ID: "fail error"}, "12.6"))
    assert (code, any("test neither compiler" in warning for warning in report["warnings"])) == (0, True)
