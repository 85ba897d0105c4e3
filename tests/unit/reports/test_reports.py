import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

MIXED = {
    "warp/t.py::a": "pass",
    "warp/t.py::b": "pass emulated",
    "warp/t.py::c": "skip",
    "mma/t.py::d": "fail crash",
    "mma/t.py::e": "flaky",
    "mma/t.py::f": "known shipped",
}
UNRULY = '<b>&amp;"]]></script> ```|*x*\x1b[31m\0\r\ud800\uffff\u202e'
SPELT_OUT = r'<b>&amp;"]]></script> ```|*x*\x1b[31m\x00\r\ud800\uffff\u202e'


def junit(printed):
    root = ElementTree.fromstring(printed.out)
    for counted in [root, *root]:
        for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            assert int(counted.get(attribute)) == len(counted.findall(f".//{tag}"))
    return root


def marks(root):
    return {
        case.get("name").rpartition("::")[2]: "".join(child.tag for child in case if child.get("message"))
        for case in root.iter("testcase")
    }


def test_junit_has_every_case_of_a_run_and_says_which_were_emulated(make_run, lanewise):
    root = junit(lanewise("report", make_run(MIXED), "--format", "junit"))
    assert marks(root) == {"a": "", "b": "", "c": "skipped", "d": "failure", "e": "failure", "f": "skipped"}
    assert [case.get("name") for case in root.findall(".//testcase[system-out='pass (emulated)']")] == ["warp/t.py::b"]
    assert root.find(".//*[@name='warp/t.py::b']/properties/*").attrib == {"name": "execution", "value": "emulated"}
    assert root.find(".//failure").get("type") == "crash"


def test_junit_of_a_diff_fails_only_the_regressions(make_run, lanewise):
    new = make_run(MIXED | {"warp/t.py::a": None, "mma/t.py::e": "pass"})
    printed = lanewise("diff", make_run(MIXED), new, "--format", "junit")
    assert printed.code == 1
    assert marks(junit(printed)) == {"a": "failure", "b": "", "c": "skipped", "d": "skipped", "e": "", "f": "skipped"}


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [({"ended": False}, "INCOMPLETE"), ({"exit_code": 6}, "NOT RUN"), ({"exit_code": 1}, "FAILED")],
)
def test_passing_cases_do_not_make_a_bad_run_look_green(make_run, lanewise, ending, verdict):
    run = make_run({"warp/t.py::a": "pass"}, **ending)
    assert lanewise("report", run).out.startswith(verdict)
    assert (run / "report.md").read_text().startswith(f"## {verdict}")
    assert f"<h1>{verdict}</h1>" in (run / "report.html").read_text()
    assert junit(lanewise("report", run, "--format", "junit")).get("errors") == "1"
    assert junit(lanewise("diff", run, run, "--format", "junit")).get("errors") != "0"


@pytest.mark.parametrize(
    ("header", "words"), [({"gpu": False}, "No GPU was tested"), ({"command": "build"}, "No kernel was launched")]
)
def test_what_is_no_evidence_about_a_gpu_says_so(make_run, lanewise, header, words):
    run = make_run(MIXED, **header)
    for format_name in ("text", "markdown", "html"):
        assert words in lanewise("report", run, "--format", format_name).out
        assert words in lanewise("diff", run, run, "--format", format_name).out


def test_ids_and_logs_stay_text(make_run, lanewise):
    name = f"warp/t.py::t[{UNRULY}\n]"
    new = make_run({name: {"kind": "compile", "detail": f"{UNRULY}\n```\n# log", "rerun": UNRULY}}, UNRULY)
    printed = lanewise("diff", make_run({name: "pass"}), new, "--out", "out")
    written = {path.suffix: path.read_bytes().decode() for path in Path("out").iterdir()}
    assert sorted(written) == [".html", ".json", ".md", ".xml"]
    for text in (printed.out, *written.values()):
        assert not re.search("[\x1b\0\r\uffff\u202e]", text)
    case = ElementTree.fromstring(written[".xml"]).find(".//testcase")
    assert case.get("name") == rf"warp/t.py::t[{SPELT_OUT}\n]"
    assert case.find("failure").text.startswith(f"{SPELT_OUT}\n```\n# log")
    assert f"\n````text\n{SPELT_OUT}\n```\n# log\n" in written[".md"]
    assert rf"- ```` warp/t.py::t[{SPELT_OUT}\n] ````" in written[".md"]
    assert r'| nvrtc \<b\>\&amp;"\]\]\>\</script\> \`\`\`\|\*x\*' in written[".md"]
    assert ("<b>" in written[".html"], written[".html"].count("</script>")) == (False, 2)


def test_markdown_fits_a_job_summary_however_much_fails(make_run, lanewise):
    run = make_run({f"s{n}/t.py::t[{'x' * 2000}]": {"detail": "\u20ac" * 20_000} for n in range(100)})
    summary = lanewise("report", run, "--format", "markdown").out
    assert summary.startswith("## FAILED: 100 fail")
    assert "And 75 fail" in summary
    assert len(summary.encode()) < 1 << 20


@pytest.mark.parametrize(
    ("header", "classname"),
    [
        ({}, "cuda/sm_90"),
        ({"command": "build"}, "cuda/sm_90 (compiled)"),
        ({"devices": [{"name": "cuda:0", "target": "cuda/sm_90", "emulated": True}]}, "cuda/sm_90 (emulated)"),
    ],
)
def test_a_junit_class_is_the_same_whatever_the_outcome(make_run, lanewise, header, classname):
    old, new = make_run(MIXED | {"warp/t.py::gone": "pass compiled"}, **header), make_run(MIXED, **header)
    for command in (("report", old), ("diff", old, new), ("diff", new, old)):
        root = junit(lanewise(*command, "--format", "junit"))
        assert {case.get("classname") for case in root.iter("testcase")} == {classname}


def test_a_known_issue_that_resembles_failures_is_their_likely_cause(make_run, lanewise):
    like = {"detail": "wrong", "likely_cause": "a lost sign"}
    run = make_run({"warp/t.py::a": like, "mma/t.py::b": like, "mma/t.py::c": "fail"})
    assert "2 on cuda/sm_90: mismatch, like a known issue: a lost sign" in lanewise("report", run, "--format=text").out
    for format_name in ("text", "markdown", "junit"):
        assert "likely cause: a lost sign" in lanewise("report", run, "--format", format_name).out
    assert '["likely cause","a lost sign"]' in lanewise("report", run, "--format", "html").out


def test_a_blocked_known_issue_does_not_read_as_waived_and_its_replay_is_found_from_here(make_run, lanewise):
    waiver = {"origin": "shipped", "reason": "loses a sign"}
    old = make_run({"t.py::a": "pass"})
    new = make_run({"t.py::a": {"status": "known", "waiver": waiver, "replay": "replays/a-0123abcd"}})
    printed = lanewise("diff", old, new)
    lines = [line.strip() for line in printed.out.splitlines()]
    facts = dict(line.split(": ", 1) for line in lines if ": " in line)
    assert (printed.code, facts["known issue"], {"waiver", "waiver from"} & facts.keys()) == (1, "loses a sign", set())
    assert printed.out.count("add your own waiver") == 1
    assert lines[1].startswith("two runs of nvrtc ")
    assert Path(facts["replay folder"]).expanduser().parents[1].samefile(new)
