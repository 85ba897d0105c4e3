import json
import re

import pytest

from lanewise.model.errors import Kind, UsageError
from lanewise.results.reader import read_run
from lanewise.results.records import Case, Execution, Status

DEVICE = {"name": "cuda", "target": "cuda/sm_90", "compiler": {"name": "nvrtc", "version": "12.6.85", "later": 1}}
HEADER = {"type": "run", "format": 1, "devices": [DEVICE]}
CASE = {"type": "case", "id": "a/t.py::t[\u00e9]", "device": "cuda", "target": "cuda/sm_90", "status": "pass"}
END = {"type": "end", "cases": 2, "exit_code": 1}
FAILED = CASE | {"id": "b", "status": "fail", "kind": "drift", "execution": "native"}


def content(*lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (tmp_path / "results.jsonl").write_bytes(data)
        return read_run(tmp_path)

    return read_bytes


def test_a_whole_run_is_read_with_unknown_keys_and_lines_ignored(read):
    run = read(content(HEADER | {"later": 1}, CASE | {"later": 1}, {"type": "later"}, FAILED, END))
    assert (run.complete, run.exit_code, run.compilers["cuda"].version) == (True, 1, "12.6.85")
    assert run.cases[0].id == CASE["id"]
    assert run.cases[1].status is Status.FAIL
    assert run.cases[1].kind is Kind.DRIFT
    assert run.cases[1].execution is Execution.NATIVE
    assert run.cases == [Case.from_json(CASE), Case.from_json(FAILED)]
    assert read_run(run.path) == run


@pytest.mark.parametrize(
    ("stored", "wrong"),
    [
        ({"detail": "3 of 32 compared elements are wrong\n  [0]: expected 1, got 2"}, 3),
        ({"detail": "4 of 32 compared elements are outside their bound"}, 4),
        ({"detail": "5 of 32 compared elements were never written"}, 5),
        ({"detail": "5 of 32 compared elements are wrong", "wrong": 6}, 6),
        ({"detail": "assert 7 of 32 compared"}, None),
    ],
)
def test_the_count_of_wrong_elements_is_recovered_where_it_was_not_stored(read, stored, wrong):
    assert read(content(HEADER, FAILED | stored)).cases[0].wrong == wrong


@pytest.mark.parametrize(
    ("stored", "unpacked"),
    [
        ({"kind": "error"}, True),
        ({"kind": "error", "unpacked": False}, False),
        ({"kind": "error", "detail": "ValueError"}, None),
        ({"kind": "compile"}, None),
    ],
)
def test_a_kernel_that_a_pack_lacked_is_recognised_where_that_was_not_stored(read, stored, unpacked):
    case = FAILED | {"detail": "kernel k is not in the pack p/pack.zip"} | stored
    assert read(content(HEADER, case)).cases[0].unpacked is unpacked


@pytest.mark.parametrize(
    ("stored", "count"),
    [
        ({"other_failures": 2, "shortfalls": ["in other words"]}, 2),
        ({"shortfalls": ["device hip is required, but the run has cuda", "3 tests that use no device failed"]}, 3),
        ({}, 0),
    ],
)
def test_failed_tests_that_use_no_device_are_counted(read, stored, count):
    assert read(content(HEADER, END | stored)).other_failures == count


def test_a_compilers_components_are_read(read):
    device = DEVICE | {"compiler": DEVICE["compiler"] | {"components": {"nvjitlink": "12.9"}, "variables": ["A"]}}
    compiler = read(content(HEADER | {"devices": [device]})).compilers["cuda"]
    assert (compiler.components, compiler.variables) == ({"nvjitlink": "12.9"}, ("A",))


def test_text_that_is_not_unicode_survives(read):
    """A file's name or a compiler's log may hold any bytes."""
    odd = "caf\udce9"
    header = HEADER | {"devices": [DEVICE | {"compiler": {"name": "nvrtc", "path": odd}}]}
    case = FAILED | {"id": odd, "detail": odd, "imitated": [odd], "waiver": {"reason": odd}}
    run = read("".join(json.dumps(line) + "\n" for line in (header, case)).encode())
    assert run.compilers["cuda"].path == odd
    assert {"type": "case", **run.cases[0].to_json()} == case


def test_a_file_that_went_through_windows_is_read(read):
    assert read(b"\xef\xbb\xbf" + content(HEADER, CASE, FAILED, END).replace(b"\n", b"\r\n") + b"\r\n").complete


def test_a_run_cut_at_any_byte_keeps_its_finished_results_and_is_incomplete(read):
    whole = content(HEADER, CASE, FAILED, END)
    for length in range(len(whole) - 1):
        run = read(whole[:length])
        assert not run.complete
        assert len(run.cases) == max(0, whole[: length + 1].count(b"\n") - 1)


def test_a_run_that_lost_a_line_is_incomplete(read):
    assert read(content(HEADER, CASE, END)).unfinished == "its end line counts 2 results, but it contains 1"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"<testsuites/>", "not a Lanewise results file"),
        (b"\x1f\x8b\x08\xff\n\x00", "not a Lanewise results file"),
        (b"[1]\n", "not a Lanewise results file"),
        (content(CASE), "not a Lanewise results file"),
        (content(HEADER | {"format": 3}), "has format 3"),
        (content(HEADER | {"devices": ["cuda"]}), "line 1: Expected `object`, got `str` - at `$.devices[0]`"),
        (content(HEADER | {"selection": 3}), "line 1: Expected `object`, got `int` - at `$.selection`"),
        (content(HEADER) + b'{"type": "ca\n' + content(END), "line 2: it is not JSON"),
        (content(HEADER, CASE | {"status": "passed"}), "line 2: unknown status 'passed'"),
        (content(HEADER, CASE | {"status": ["pass"]}), "line 2: unknown status"),
        (content(HEADER, CASE | {"id": None}), "line 2: Expected `str`, got `null` - at `$.id`"),
        (content(HEADER, CASE | {"detail": 3}), "line 2: Expected `str | null`, got `int` - at `$.detail`"),
        (content(HEADER, CASE | {"wrong": "3"}), "line 2: Expected `int | null`, got `str` - at `$.wrong`"),
        (content(HEADER | {"toolchain": "drop"}), "line 1: Expected `object`, got `str` - at `$.toolchain`"),
        (content(HEADER | {"devices": [DEVICE | {"compiler": {"stages": [3]}}]}), "at `$.stages[0]`"),
        (content(HEADER, CASE | {"kind": "mismach"}), "line 2: unknown kind 'mismach'; did you mean 'mismatch'?"),
        (content(HEADER) + b'{"type": "case", "id": "\xff"}\n', "line 2: it is not JSON"),
        (content(HEADER, CASE, {"type": "end"}), "line 3: Object missing required field `cases`"),
        (content(HEADER, CASE, HEADER), "line 3: a second run"),
        (content(HEADER, CASE, CASE, END, FAILED), "line 5: it follows the end line"),
    ],
)
def test_anything_else_is_refused_by_name(read, data, words):
    with pytest.raises(UsageError, match=rf"results\.jsonl .*{re.escape(words)}"):
        read(data)


def test_a_folder_with_no_results_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"cannot read .*results\.jsonl: No such file"):
        read_run(tmp_path)
