import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Kind, UsageError
from lanewise.results.config import ProjectConfig, Require, load_config
from lanewise.results.records import Case, Status
from lanewise.results.waivers import idle_waivers, matches, waived

TIDY = """\
format = 1
[require]
devices = ["cuda"]
features = ["lane_mask"]
min_native_cases = 10
[[waiver]]
case = ["warp/*"]
target = ["cuda/sm_90"]
compiler = "nvrtc>=12.6,<12.8"
kind = ["mismatch"]
ticket = "123"
expires = 2027-03-01
"""
FAILED = Case("warp/t.py::t[x=1]", "cuda", "cuda/sm_90", Status.FAIL, kind=Kind.MISMATCH)
NVRTC = CompilerInfo("nvrtc", "12.6.85", "", "", "")
GPU = Capabilities("cuda", "sm_90", "", (), (32,), 0, 0, frozenset(), frozenset({"shuffle"}), gpu=True)
CPU = replace(GPU, backend="sycl", arch="cpu", gpu=False, features=frozenset({"scan"}))


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "lanewise.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "lanewise.toml")

    return load_text


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + TIDY.replace("\n", "\r\n"),
        TIDY.encode("utf-16"),
        TIDY.upper().replace("WARP", "warp"),
        TIDY.replace("2027-03-01", '"2027-03-01"'),
        TIDY.replace("2027-03-01", "2027-03-01T10:00:00"),
        re.sub(r'\[(".*")\]', r"\1", TIDY),
        TIDY.replace('"123"', "123").replace("= 10", '= "10"'),
        TIDY.replace("[[waiver]]", "[waiver]").replace("format = 1", ""),
        TIDY.replace("min_native_cases", "min-native-cases").replace(",<", ", < "),
    ],
    ids=["bom-crlf", "utf-16", "capitals", "quoted-date", "time", "lone-strings", "numbers", "one-table", "spacing"],
)
def test_what_people_type_means_the_same(load, typed):
    tidy = load(TIDY)
    assert tidy.require == Require(("cuda",), ("lane_mask",), 10)
    assert tidy.waivers[0].expires == date(2027, 3, 1)
    assert load(typed) == tidy


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("[require]", "[requires]", "did you mean 'require'"),
        ("devices", "device", "[require]: unknown key 'device'; did you mean 'devices'"),
        ('["cuda"]', '"cdua"', "did you mean 'cuda'"),
        ("lane_mask", "shufle", "did you mean 'shuffle'"),
        ("= 10", "= -1", "min_native_cases must be a whole number"),
        ("= 10", "= true", "min_native_cases must be a whole number"),
        ("expires", "expiry", "waiver 1 (case = ['warp/*']): unknown key 'expiry'; did you mean 'expires'"),
        ("ticket", "Kind", "the key 'kind' is given twice"),
        ('["mismatch"]', "[]", "a waiver needs kind"),
        ('["warp/*"]', '""', "case contains an empty string"),
        ("cuda/sm_90", "sm_90", "did you mean '*/sm_90'"),
        ("cuda/sm_90", "sycl:cpu", "did you mean 'sycl/cpu'"),
        (">=12.6,<12.8", "=>12.6 <12.8", "did you mean 'nvrtc>=12.6,<12.8'"),
        (">=12.6,<12.8", " 12.6-12.8", "did you mean 'nvrtc>=12.6,<=12.8'"),
        ("nvrtc>=12.6,<12.8", "12.6.x", "did you mean '==12.6.*'"),
        (">=12.6,<12.8", ">=13,<12", "contains no release"),
        ('"nvrtc>=12.6,<12.8"', "12.6", "compiler must be text in quotes"),
        ("2027-03-01", '"01/03/2027"', "year-month-day"),
        ("2027-03-01", '"2027-02-30"', "year-month-day"),
        ('"123"', "\u201c123\u201d", "retype its curly quotes"),
        ("format = 1", "format = 2\nlater = 1", "it has format 2"),
        ("format = 1", "#" * 1_000_000, "larger than 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_file_and_its_mend(load, right, wrong, words):
    with pytest.raises(UsageError, match=rf"lanewise\.toml: .*{re.escape(words)}"):
        load(TIDY.replace(right, wrong))


def test_only_a_file_that_nobody_named_may_be_absent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(None) == ProjectConfig()
    with pytest.raises(UsageError, match=r"other\.toml: cannot read it"):
        load_config(tmp_path / "other.toml")
    (tmp_path / "lanewise.toml").write_text(TIDY)
    assert len(load_config(None).waivers) == 1


def test_a_waiver_holds_through_its_last_day_and_idle_ones_are_reported(load):
    waivers, last_day, next_day = load(TIDY).waivers, date(2027, 3, 1), date(2027, 3, 2)
    known = waived(FAILED, NVRTC, waivers, last_day)
    assert (known.status, known.waiver["origin"], known.waiver["ticket"]) == ("known", "user", "123")
    assert waived(FAILED, NVRTC, waivers, next_day) == FAILED
    assert list(idle_waivers(waivers, [known], last_day)) == []
    assert list(idle_waivers(waivers, [FAILED], last_day)) == ["unused waiver: warp/* (123)"]
    assert list(idle_waivers(waivers, [FAILED], next_day)) == ["expired waiver, since 2027-03-01: warp/* (123)"]


@given(st.text("ab*[", max_size=6), st.text("ab[", max_size=6))
def test_a_star_is_any_text_and_nothing_else_is_special(pattern, text):
    assert matches(pattern, text) == bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text))


@pytest.mark.parametrize(
    ("require", "unmet"),
    [
        (Require(("cuda:0", "sycl:cpu"), (), 15), []),
        (Require(("cuda:1",)), ["device cuda:1 is required, but the run has cuda, sycl"]),
        (Require(("sycl:gpu",)), ["device sycl:gpu is required, but the run has cuda, sycl"]),
        (Require(("cuda",), ("shuffle",)), []),
        (Require((), ("shuffle",)), ["feature shuffle is required, but sycl lacks it"]),
        (Require(("cuda",), (), 6), ["at least 6 native cases are required, but 5 ran"]),
    ],
)
def test_what_a_run_leaves_unmet(require, unmet):
    assert require.unmet({"cuda": GPU, "sycl": CPU}, {"cuda": 5, "sycl": 10}) == unmet


def test_the_manuals_example_loads(load):
    manual = (Path(__file__).parents[3] / "docs" / "configuration.md").read_text()
    config = load(re.search("```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert (config.require.min_native_cases, config.waivers[0].ticket) == (1000, "GPU-123")
