"""`lanewise coverage`, and what the summary and the reports say of coverage and of other vendors' cases."""

import json
from pathlib import Path

import pytest

from lanewise.isa.targets import instruction_set
from lanewise.results.built_in_families import built_in_families
from lanewise.results.reader import read_run
from lanewise.results.summary import Summary
from lanewise.support.registry import backend_names, load_backend

RELEASED = Path(__file__).parents[2] / "formats" / "1"
OTHERS = {"status": "skip", "kind": None, "execution": None, "reason": "needs back end hip", "applicable": False}


def holding(families, status="pass", **more):
    return {"status": status, "kind": None if status == "pass" else "mismatch", "covers": families.split()} | more


MIXED = {
    "a": holding("ld shfl.sync min"),
    "b": holding("ld shfl.sync"),
    "c": holding("ld shfl.sync", "fail"),
    "d": holding("ld min max", "known", waiver={"origin": "shipped", "reason": "a bug"}),
    "e": holding("ld vote.sync", execution="emulated"),
    "f": holding("ld vote.sync tex", "fail", kind="error"),
    "g": holding("ld popc", "flaky"),
    "h": {"kind": "compile", "execution": "compiled"},
    "i": "skip",
}


def summary_of(run):
    summary = Summary()
    for case in read_run(run).cases:
        summary.add(case)
    return summary


def test_each_family_has_a_state_its_counts_and_its_execution(make_run, lanewise):
    printed = lanewise("coverage", make_run(MIXED), "--json")
    families = json.loads(printed.out)["cuda/sm_90"]
    expected = {
        "shfl.sync": ("failed", 3, "native"),  # passes do not outvote a failure
        "popc": ("failed", 1, "native"),
        "min": ("passed", 2, "native"),
        "max": ("failed", 1, "native"),  # a known issue is no pass
        "vote.sync": ("passed", 2, "emulated"),  # an error blames no instruction
        "tex": ("not_run", 1, None),
        "wgmma.mma_async": ("not_run", 0, None),
        "multimem.st": ("no_case", 0, None),
    }
    assert {name: tuple(map(families[name].get, ("state", "cases", "execution"))) for name in expected} == expected
    assert families.keys() == instruction_set("sm_90").names
    assert [families["ld"][ending] for ending in ("pass", "fail", "known", "error")] == [3, 2, 1, 1]
    assert (
        printed.code,
        "in no family, because their instructions are unknown: 1, of which 1 failed" in printed.err,
    ) == (0, True)


def test_the_text_puts_a_family_of_every_kernel_last_among_the_failed(make_run, lanewise):
    results = {name: MIXED[name] for name in "abcg"} | {f"more{n}": holding("ld") for n in range(9)}
    assert "(most likely cause first): popc, shfl.sync, ld\n" in lanewise("coverage", make_run(results)).out


@pytest.mark.parametrize(
    ("target", "name"), [("cuda/sm_90", "trap"), ("cuda/sm_90", "brkpt"), ("hip/gfx942", "s_trap")]
)
def test_what_stops_a_launch_does_not_pass_by_being_in_a_kernel(make_run, lanewise, target, name):
    family = json.loads(lanewise("coverage", make_run({"a": holding(name)}, target=target), "--json").out)[target][name]
    assert (family["state"], family["cases"]) == ("no_case", 0)


def test_textures_are_counted_apart(make_run, lanewise):
    text = lanewise("coverage", make_run({"a": holding("ld tex")})).out
    counted = sum(not family.apart for family in instruction_set("sm_90").families)
    assert f"1 of {counted} families of PTX ISA 9.4 passed (native)" in text
    assert "8 texture and surface families, of which 1 passed" in text


@pytest.mark.parametrize(("arch", "gaps"), [("sm_100", "tcgen05; FP4 and block-scaled MMA"), ("sm_120", "FP4 and")])
def test_the_summary_and_the_reports_name_what_a_build_lacks(make_run, lanewise, arch, gaps):
    run = make_run({"a": holding("ld", execution="compiled")}, target=f"cuda/{arch}", command="build")
    (line,) = (line for line in summary_of(run).lines() if "coverage" in line)
    for text in (line, *(lanewise("report", run, "--format", name).out for name in ("markdown", "html"))):
        assert "passed (compiled)" in text
        assert gaps in text.replace("\\", "")


@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("host/32", "a CPU device"),
        ("sycl/cpu", "a CPU device"),
        ("hip/gfx908", "no table"),
        ("cuda/sm_90", "a compiler that has no disassembler"),
    ],
)
def test_unknown_coverage_has_no_families_and_says_why(make_run, lanewise, target, why):
    run = make_run({"a": "pass"}, target=target)
    printed = lanewise("coverage", run, "--json")
    assert (json.loads(printed.out), why in printed.err) == ({target: {}}, True)
    assert why in lanewise("coverage", run).out
    assert why in lanewise("report", run, "--format", "markdown").out


def test_released_results_claim_nothing(lanewise):
    printed = lanewise("coverage", RELEASED / "sm_90", "--json")
    assert (printed.code, json.loads(printed.out), "earlier Lanewise" in printed.err) == (0, {"cuda/sm_90": {}}, True)


def test_an_incomplete_run_is_warned_of_and_a_missing_one_refused(make_run, lanewise):
    assert "incomplete" in lanewise("coverage", make_run(MIXED, ended=False)).err
    assert lanewise("coverage", "absent").code == 4


def test_a_targets_name_stays_text(make_run, lanewise):
    run = make_run({"a": holding("ld")}, target="<b>\x1b/sm_90")
    assert "\x1b" not in lanewise("coverage", run).out
    for name in ("markdown", "html"):
        assert "<b>" not in lanewise("report", run, "--format", name).out


def test_every_architecture_with_a_table_has_its_built_in_families_listed():
    archs = {target.arch for name in backend_names() for target in load_backend(name).targets().values()}
    tables = {arch: isa for arch in archs if (isa := instruction_set(arch))}
    assert built_in_families().keys() == tables.keys()
    assert [arch for arch, listed in built_in_families().items() if not set() < listed < tables[arch].names] == []


def test_other_vendors_cases_are_counted_apart(make_run, lanewise):
    run = make_run({"s::a": "pass", "s::b": "skip", "s::c": OTHERS, "s::d": OTHERS})
    summary = summary_of(run)
    heading, row, *rest = summary.lines()
    counts = dict(zip(heading.split(), row.split(), strict=True))
    assert (counts["skip"], counts["n/a"], summary.tally) == ("1", "2", "1 pass, 1 skip, 2 n/a")
    assert ["needs type f16" in "".join(rest), "needs back end" in "".join(rest)] == [True, False]
    for name in ("text", "markdown", "html"):
        assert "1 skipped, 2 not applicable" in lanewise("report", run, "--format", name).out
    junit = lanewise("report", run, "--format", "junit").out
    assert ('skipped="3"' in junit, junit.count('message="not applicable: ')) == (True, 2)


def test_a_device_with_only_other_vendors_cases_has_still_skipped_them_all(make_run):
    summary = summary_of(make_run({"a": OTHERS}))
    assert (summary.all_skipped, summary.idle_devices(), summary.commonest_skip) == (True, ["cuda:0"], OTHERS["reason"])


def test_to_a_diff_another_vendors_case_is_a_skip(make_run, diff):
    new = make_run({"a": "pass", "b": OTHERS, "c": "skip"})
    code, same = diff(make_run({"a": "pass", "b": "skip", "c": "skip"}), new)
    assert (code, same["counts"]) == (0, {"pass (native)": 1, "skip": 2})
    code, lost = diff(make_run({"a": "pass", "b": "pass", "c": "skip"}), new)
    assert (code, [each["change"] for each in lost["regressions"]]) == (1, ["lost coverage"])
