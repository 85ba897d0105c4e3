"""`lanewise history`, on made-up series."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanewise.gate.history.series import Entry, Place, Series
from lanewise.gate.history.setups import Setup
from lanewise.gate.history.trends import always_failing, groups_of
from lanewise.model.errors import Kind
from lanewise.results.brief import BriefCase
from lanewise.results.reader import Run
from lanewise.results.records import Execution, Status

ID = "warp/t.py::t[x=1]"
STEADY = {"mma/t.py::steady": "pass"}
RELEASED = Path(__file__).parents[2] / "formats" / "1"
LETTERS = {
    "P": "pass",
    "e": "pass emulated",
    "F": "fail",
    "C": "fail crash",
    "K": "known shipped",
    "W": "known user",
    "~": "flaky",
    "s": "skip",
    "-": None,
    "u": {"kind": "error", "unpacked": True, "detail": "k is not in the pack"},
}


def passing(**fields):
    return {"status": "pass", "kind": None} | fields


@pytest.fixture
def history(lanewise):
    def as_json(*runs):
        printed = lanewise("history", *runs, "--format", "json")
        assert (printed.code, printed.err) == (0, "")
        return json.loads(printed.out)

    return as_json


@pytest.fixture
def series(make_run):
    def make(letters, versions=None, seeds=None):
        """A run for each letter, with the compiler and the seed that stand at its place."""
        alike = "1" * len(letters)
        return [
            make_run(STEADY | {ID: LETTERS[letter]}, version, seed=int(seed))
            for letter, version, seed in zip(letters, versions or alike, seeds or alike, strict=True)
        ]

    return make


@pytest.mark.parametrize(
    ("letters", "versions", "trend", "first_bad", "last_good"),
    [
        ("PPFF", "1122", "regressed", 2, 1),
        ("PPFF", "1111", "regressed", 2, 1),
        ("PKK", "122", "regressed", 1, 0),
        ("PFW", "122", "regressed", 1, 0),
        ("PFC", "123", "regressed", 1, 0),
        ("Ps-F", "1234", "regressed", 3, 0),
        ("PFPF", "1234", "regressed", 3, 2),
        ("PFPPFF", "111122", "regressed", 4, 3),
        ("PFPFFFFF", "11111111", "regressed", 3, 2),
        ("P~PFF", "11122", "regressed", 3, 2),
        ("PP~FFF", "111222", "regressed", 3, 1),
        ("PFF~FFF", "1222222", "regressed", 1, 0),
        ("P~F~", "1222", "flaky", 1, 0),
        ("-FF", "111", "never passed", 1, None),
        ("sF", "12", "never passed", 1, None),
        ("FC", "12", "changed failure", 0, None),
        ("KF", "12", "changed failure", 0, None),
        ("PFP", "111", "flaky", 1, 0),
        ("FPF", "111", "flaky", 0, None),
        ("PFPFF", "11111", "flaky", 1, 0),
        ("PFPF", "1112", "flaky", 1, 0),
        ("PPFPP", "12121", "flaky", 2, 1),
        ("P~P", "123", "flaky", 1, 0),
        ("~~", "11", "flaky", 0, None),
        ("PFPFP", "12345", "intermittent", 1, 0),
        ("PFP", "123", "fixed", 1, 0),
        ("PFP", "121", "fixed", 1, 0),
        ("KP", "12", "fixed", 0, None),
        ("Ps", "12", "lost coverage", None, None),
        ("P-", "11", "lost coverage", None, None),
        ("Pe", "11", "lost coverage", None, None),
        ("Pu", "11", "lost coverage", None, None),
        ("PFs", "123", "lost coverage", 1, 0),
        ("PsP", "111", "restored coverage", None, None),
        ("FsF", "111", "restored coverage", 0, None),
        ("-P", "11", "gained coverage", None, None),
        ("seP", "123", "gained coverage", None, None),
    ],
)
def test_trends(history, series, letters, versions, trend, first_bad, last_good):
    (case,) = history(*series(letters, versions))["cases"]
    named = [n if n is None else {"run": f"run{n}", "compiler": f"nvrtc {versions[n]}"} for n in (first_bad, last_good)]
    assert [case[key] for key in ("id", "trend", "first_bad", "last_good")] == [ID, trend, *named]


@pytest.mark.parametrize(("letters", "failing"), [("PPP", 0), ("FFF", 1), ("KKK", 1), ("s-s", 0), ("P", 0)])
def test_what_never_changes_is_not_listed(history, series, letters, failing):
    found = history(*series(letters, "123"[: len(letters)]))
    assert (found["cases"], found["always_failing"]) == ([], failing)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([None, *Status]), st.booleans(), st.sampled_from("12")), min_size=1))
def test_no_failure_goes_unmentioned(results):
    place = Place("t")
    for number, (status, is_native, version) in enumerate(results):
        place.setups[number] = Setup(version, (), "", (), "0")
        if status:
            kind = None if status in (Status.PASS, Status.SKIP) else Kind.MISMATCH
            execution = Execution.NATIVE if is_native else Execution.EMULATED
            place.tracks[ID].add(number, BriefCase(ID, "d", "t", status, execution, kind))
    made = Series([Entry(str(number), Run(Path(), {}, [])) for number in range(len(results))], [place])
    bad = [n for n, (status, _, _) in enumerate(results) if status in (Status.FAIL, Status.FLAKY, Status.KNOWN)]
    if groups := groups_of(made):
        assert groups[0].story.first_bad in (bad or [None])
    else:
        assert (len(bad), always_failing(made, groups)) in ((0, 0), (len(results), 1))


def test_what_changed_with_a_failure_is_named(history, make_run):
    def changed(version="1", result="fail", **header):
        old = make_run({ID: passing(cost={"code_bytes": 64})}, "1")
        return history(old, make_run({ID: result}, version, **header))["cases"][0]["changed"]

    assert changed() == []
    assert changed("2", {"cost": {"code_bytes": 96}}) == ["compiler: nvrtc 1 to nvrtc 2"]
    assert changed(result={"cost": {"code_bytes": 96}}) == ["the case's machine code, under the same compiler"]
    assert changed(seed=7, options={"compiler_options": ["-G"]}) == ["compiler options: none to -G", "seed: 0 to 7"]
    device = {"name": "cuda:0", "target": "cuda/sm_90", "model": "H100", "driver": "590"}
    rebuilt = device | {"compiler": {"name": "nvrtc", "version": "1", "sha256": "other"}}
    assert changed(devices=[rebuilt]) == ["compiler: other files or settings of nvrtc 1", "driver: none to 590"]


def test_a_new_compiler_is_not_blamed_alone_if_the_old_one_fails_too(history, series):
    assert "last good run's compiler too" in history(*series("PFF", "121"))["cases"][0]["note"]


def test_flips_with_the_seed_or_the_kernel_are_not_called_flaky(history, series, make_run):
    (case,) = history(*series("PFP", seeds="123"))["cases"]
    assert (case["trend"], "changes with the seed" in case["note"]) == ("intermittent", True)
    results = [passing(cost={"code_bytes": 64}), {"cost": {"code_bytes": 96}}, passing(cost={"code_bytes": 64})]
    assert history(*(make_run({ID: result}) for result in results))["totals"] == {"intermittent": 1}


def test_a_case_that_another_compiler_built_names_that_one(history, make_run):
    triton = [{"stages": [{"name": "triton", "version": version, "sha256": version}]} for version in "34"]
    (case,) = history(make_run({ID: passing(**triton[0])}, "1"), make_run({ID: triton[1]}, "2"))["cases"]
    assert (case["first_bad"]["compiler"], case["changed"]) == ("triton 4", ["compiler: triton 3 to triton 4"])


def test_only_a_whole_run_of_the_same_selection_shows_a_case_to_be_absent(history, make_run):
    both = STEADY | {ID: "pass"}
    runs = [make_run(both), make_run(STEADY, ended=False), make_run(STEADY, exit_code=2)]
    runs += [make_run(STEADY, selection={"tier": "smoke"}), make_run(STEADY, target="cuda/sm_80"), make_run(both)]
    found = history(*runs)
    assert found["cases"] == []
    assert found["warnings"] == [
        "run1 is incomplete: it has no end line, after 1 results",
        "run2 is incomplete: it exited 2",
        "cuda/sm_80 has no results after run4",
    ]


def test_a_failure_in_a_run_that_was_cut_short_counts(history, series):
    runs = series("PFF", "122")
    file = runs[1] / "results.jsonl"
    file.write_bytes(file.read_bytes()[:-10])
    assert history(*runs)["cases"][0]["first_bad"]["run"] == "run1"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text.replace('"fail"', '"fial"'), "damaged at line 3: unknown status"),
        (lambda text: text + text.splitlines(True)[-1], "it follows the end line"),
        (lambda text: text.replace('"kind"', '"cost": {"registers": -1}, "kind"'), "is damaged"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "upgrade Lanewise"),
        (lambda text: "notes\n", "not a Lanewise results file"),
        (lambda text: "", "it stopped before its first case"),
    ],
)
def test_a_damaged_run_is_left_out_with_a_warning(history, series, damage, words):
    runs = series("PFF", "123")
    file = runs[1] / "results.jsonl"
    file.write_text(damage(file.read_text()))
    found = history(*runs)
    assert (found["warnings"][0].startswith("run1 is "), words in found["warnings"][0]) == (True, True)
    assert found["cases"][0]["between"] == ["run0", "run2"]


def test_bad_arguments(lanewise, series, tmp_path):
    (run,) = series("P")
    (tmp_path / "empty").mkdir()
    for arguments, words in (
        ([run, "gone"], "cannot read gone"),
        ([run, run / "results.jsonl"], "are the same run"),
        (["empty"], "no run has any results: empty is left out: cannot read"),
    ):
        printed = lanewise("history", *arguments)
        assert (printed.code, printed.out, words in printed.err) == (4, "", True)


def test_folders_with_one_name_are_told_apart(history, series, tmp_path):
    runs = []
    for night, run in zip(("mon", "tue"), series("PF"), strict=True):
        (tmp_path / night).mkdir()
        runs.append(run.rename(tmp_path / night / "out"))
    assert history(runs[0], "tue/out/results.jsonl")["cases"][0]["between"] == ["mon/out", "tue/out"]


def test_runs_out_of_order_get_a_warning(history, make_run):
    runs = [make_run(STEADY, started=f"2027-01-0{day}T00:00:00+00:00") for day in (2, 1)]
    assert history(*runs)["warnings"][0].startswith("run0 started after run1")


def test_targets_that_take_turns_get_no_warning(history, make_run):
    nights = [(1, "cuda/sm_90"), (3, "cuda/sm_80"), (2, "cuda/sm_90"), (4, "cuda/sm_80")]
    runs = [make_run(STEADY, target=target, started=f"2027-01-0{day}T00:00:00+00:00") for day, target in nights]
    assert history(*runs)["warnings"] == []


def test_an_intel_gpu_that_older_results_do_not_name_keeps_its_history(history, make_run):
    (case,) = history(make_run({ID: "pass"}, target="sycl/gpu"), make_run({ID: "fail"}, target="sycl/pvc"))["cases"]
    assert (case["target"], case["trend"]) == ("sycl/pvc", "regressed")


def test_cards_and_builds_are_kept_apart(history, make_run):
    runs = [make_run({ID: ["fail", result]}) for result in ("pass", "fail")]
    runs.insert(1, make_run({ID: "pass compiled"}, command="build"))
    found = history(*runs)
    assert [(case["target"], case["trend"]) for case in found["cases"]] == [("cuda/sm_90 (cuda:1)", "regressed")]
    assert found["always_failing"] == 1


def test_a_case_that_went_with_its_module_has_that_reason(history, make_run):
    (case,) = history(make_run(STEADY | {ID: "pass"}), make_run(STEADY | {"warp/t.py": "skip"}))["cases"]
    assert (case["now"], case["reason"]) == ("absent", "all of warp/t.py skips: needs type f16")


def test_released_results(history):
    found = history(RELEASED / "old", RELEASED / "new")
    (add,) = (case for case in found["cases"] if case["id"] == "cases.py::test_add")
    assert (add["first_bad"], found["warnings"]) == ({"run": "new", "compiler": "gcc 12.2.0 -DBUG"}, [])
    assert add["message"] == "1 of 32 compared elements are wrong"


def test_a_total_moves_only_when_a_cost_does(history, lanewise, make_run):
    def spills(count):
        return passing(cost={"spill_bytes": count})

    runs = [
        make_run({"a": "pass", "b": "pass"}),
        make_run({"a": spills(0), "b": spills(8)}),
        make_run({"a": spills(588)}, ended=False),
        make_run({"a": spills(500), "b": spills(8), "new": spills(100)}),
        make_run({"a": "fail compile", "b": spills(8), "new": spills(100)}),
    ]
    found = history(*runs)
    totals = [run["targets"]["cuda/sm_90"].get("cost", {}).get("spill_bytes") for run in found["runs"]]
    assert totals == [None, 108, 696, 608, 608]
    moved = {"first": 0, "last": 500, "least": 0, "most": 588, "largest_step": "run2"}
    assert found["costs"] == [{"id": "a", "target": "cuda/sm_90", "cost": "spill_bytes", **moved}]
    assert (
        "  a\n    0 to 500, with a peak of 588 in run2; the largest step is in run2\n" in lanewise("history", *runs).out
    )
    points = re.findall("<title>(run.*?)</title>", lanewise("history", *runs, "--format", "html").out)
    assert points[-3:] == ["run1: 0", "run2: 588", "run3: 500"]


def test_only_cold_runs_show_their_compile_time(lanewise, series):
    runs = series("PPP")
    for run, seconds, cold in zip(runs, (2, 20, 1), (True, True, False), strict=True):
        timed = {"seconds": {"nvrtc": seconds, "ptxas": 1}, "built": 1, "reused": int(not cold), "cold": cold}
        file = run / "results.jsonl"
        file.write_text(f'{file.read_text()[:-2]}, "compile": {json.dumps(timed)}}}\n')
    assert "cuda/sm_90: 3 to 21\n" in lanewise("history", *runs).out


@pytest.mark.parametrize("format_name", ["text", "json", "html"])
def test_users_text_stays_text_and_has_no_home(lanewise, make_run, format_name):
    text = "<script>\x1b[2J\udc80 /home/ada/k.cu"
    failure = {"detail": text, "rerun": "lanewise run /home/ada/t.py", "cost": {"registers": 2}}
    runs = [make_run({text: passing(cost={"registers": 1})}), make_run({text: failure}, text, homes=["/home/ada"])]
    out = lanewise("history", runs[0], runs[1].rename("<b>\x1b"), "--format", format_name).out
    assert ("~/k.cu" in out, "ada" in out, "\x1b" in out) == (True, False, False)
    assert format_name != "html" or not re.search("<script|<b>", out)
