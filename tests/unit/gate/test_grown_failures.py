"""A case that fails in both runs of a diff, and is more wrong in the second."""

from pathlib import Path

import pytest

from lanewise.results.waivers import parse_waiver, shipped_waivers

ID = "warp/t.py::t[x=1]"
STEADY = {"mma/t.py::steady": "pass"}
XFAIL = {"status": "known", "waiver": {"origin": "user", "reason": "xfail: later"}}
SHIPPED = {"status": "known", "waiver": {"origin": "shipped", "kind": "mismatch", "reason": "a bug"}}
USERS = {"status": "known", "waiver": {"origin": "user", "kind": "mismatch", "ticket": "T-1"}}
FLAKY = {"status": "flaky"}


def wrong(count, compared=32):
    return {"wrong": count, "compared": compared, "detail": "no count here"}


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (wrong(1), wrong(32), "grown failure"),
        (wrong(1), wrong(2), "grown failure"),
        ({"detail": "1 of 32 compared elements are wrong"}, wrong(32), "grown failure"),
        (wrong(1) | SHIPPED, wrong(32) | SHIPPED, "grown failure"),
        (wrong(1) | XFAIL, wrong(32) | XFAIL, "grown failure"),
        (wrong(8, compared=64), wrong(1, compared=32), "grown failure"),
        ({"kind": "crash", "compared": 32}, {"kind": "crash", "compared": 0}, "grown failure"),
        ([wrong(32), wrong(1)], [wrong(32), wrong(32)], "grown failure"),
        ([wrong(1), wrong(32)], [wrong(32), wrong(32)], "grown failure"),
        ([wrong(1), "pass"], [wrong(1), wrong(32)], "grown failure"),
        ([wrong(32), wrong(1)], [wrong(32), wrong(1)], "still failing"),
        (wrong(2), wrong(2), "still failing"),
        (wrong(32), wrong(1), "still failing"),
        (wrong(8, compared=32), wrong(8, compared=64), "still failing"),
        (wrong(32), {"compared": 0}, "still failing"),
        ({"kind": "timeout", "compared": 32}, {"kind": "timeout", "compared": 0}, "still failing"),
        (wrong(1) | FLAKY, wrong(32) | FLAKY, "still failing"),
        (wrong(1), wrong(32) | USERS, "waived"),
        (wrong(1) | XFAIL, wrong(1) | XFAIL, "waived"),
    ],
)
def test_only_a_failure_that_has_grown_blocks(make_run, diff, old, new, change):
    steady = {"mma/t.py::steady": ["pass"] * (len(old) if isinstance(old, list) else 1)}
    code, said = diff(make_run(steady | {ID: old}), make_run(steady | {ID: new}, "12.6"))
    blocks = change == "grown failure"
    assert (code, said["counts"]) == (int(blocks), {change: 1, "pass (native)": 1})
    assert [entry["change"] for entry in said["regressions"]] == [change] * blocks


def test_every_format_shows_it_until_a_waiver_accepts_it(make_run, lanewise):
    runs = make_run(STEADY | {ID: wrong(1) | XFAIL}), make_run(STEADY | {ID: wrong(32) | XFAIL}, "12.6")
    printed = lanewise("diff", *runs, "--out", "diff")
    assert (printed.code, "more wrong elements than the 1 before" in printed.out) == (1, True)
    assert all("grown failure" in Path(f"diff/diff.{suffix}").read_text() for suffix in ("html", "md", "xml", "json"))
    assert 'failures="1"' in Path("diff/diff.xml").read_text()
    waiver = 'case = "warp/*"\ntarget = "cuda/*"\ncompiler = "nvrtc>=12.6"\nkind = "mismatch"\nticket = "T-9"'
    Path("lanewise.toml").write_text(f"[[waiver]]\n{waiver}")
    assert lanewise("diff", *runs).code == 0


@pytest.mark.parametrize(
    ("releases", "varying", "code"), [("12.5", True, 0), ("12.6", True, 0), ("12.4", True, 1), ("12.6", False, 1)]
)
def test_a_known_issue_that_varies_may_grow(make_run, diff, request, releases, varying, code):
    entry = {"case": ID, "target": "cuda/*", "compiler": f"nvrtc=={releases}", "kind": "mismatch", "reason": "a race"}
    shipped_waivers().append(parse_waiver(entry | {"varying": varying}, origin="shipped"))
    request.addfinalizer(shipped_waivers().pop)
    assert diff(make_run(STEADY | {ID: wrong(1)}), make_run(STEADY | {ID: wrong(32)}, "12.6"))[0] == code


@pytest.mark.parametrize(("kind", "code"), [("unwritten", 0), ("crash", 1)])
def test_a_known_issue_that_varies_may_change_among_its_own_kinds(make_run, diff, request, kind, code):
    entry = {"case": ID, "target": "cuda/*", "compiler": "nvrtc==12.5", "kind": ["mismatch", "unwritten"]}
    shipped_waivers().append(parse_waiver(entry | {"reason": "a race", "varying": True}, origin="shipped"))
    request.addfinalizer(shipped_waivers().pop)
    assert (
        diff(make_run(STEADY | {ID: wrong(1)}), make_run(STEADY | {ID: wrong(1) | {"kind": kind}}, "12.6"))[0] == code
    )
