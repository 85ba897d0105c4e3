"""The HTML report, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from lanewise import assert_exact
from lanewise.execute.outputs import Geometry, Returned
from lanewise.model.errors import Failure

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
DRIVER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const words = (selector) => all(selector).map((each) => each.textContent);
const enter = (id, value) => { byId(id).value = value; byId(id).dispatchEvent(new Event("input", {bubbles: true})); };
const seen = {};
try { %s } catch (error) { seen.error = String(error); }
document.body.replaceChildren(element("samp", "", JSON.stringify(seen)));
</script>"""


@pytest.fixture
def browse(lacking, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or lacking("Chromium is not on PATH")

    def run_script(page, script):
        """What `script` puts in `seen`, once the page has loaded."""
        path = tmp_path / "page.html"
        path.write_text(page + DRIVER % script, encoding="utf-8")
        flags = [*QUIET.split(), "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # or it will not start
        command = [browser, "--headless", *flags, "--dump-dom", path.as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search("<samp.*?>(.*)</samp>", dom)[1]))

    return run_script


def message(actual, expected):
    with pytest.raises(Failure) as caught:
        assert_exact(actual, expected)
    return caught.value.detail


def tile_with_a_bad_corner():
    wrong = np.zeros((128, 128))
    wrong[64:, 96:] = 1
    wrong[0, 0] = 1
    return message(wrong, np.zeros((128, 128)))


def test_a_large_tile_is_summed_up_in_blocks():
    heading, *rows = tile_with_a_bad_corner().partition("  overview ")[2].splitlines()
    assert heading.startswith("in blocks of 4 x 2")
    marks = [row.partition("] ")[2].replace(" ", "") for row in rows]
    assert marks == ["1" + "." * 63] + ["." * 64] * 15 + ["." * 48 + "X" * 16] * 16


def test_a_map_shows_only_rows_that_are_wrong_in_its_own_columns():
    wrong = np.zeros((4, 128))
    wrong[1, 65] = wrong[2, 0] = 1
    heading, row, rest = message(wrong, np.zeros((4, 128))).splitlines()[3:6]
    assert (heading[:21], row[:15], rest) == ("  map from column 64 ", "    [1, 64] .X.", "    and 1 more rows")


def test_a_diff_draws_its_heat_maps_and_keeps_logs_as_text(make_run, lanewise, browse):
    memory = Returned(bytes(64))
    memory.geometry = Geometry(groups=1, threads=64, sub_group_size=32)
    lanes = message(np.frombuffer(memory, np.int8), (np.arange(64) == 37).astype(np.int8))
    log = "</script><img src=x><!-- \x1b"
    new = {"a::lanes": {"detail": lanes}, "a::tile": {"detail": tile_with_a_bad_corner()}}
    new["<i>::log"] = {"kind": "compile", "detail": log, "triage": {"built_alone": "fails"}, "replay": "failures/1"}
    page = lanewise("diff", make_run(dict.fromkeys(new, "pass")), make_run(new, "12.6"), "--format", "html").out
    script = """
        seen.top = document.body.innerText.split("\\n")[0];
        seen.columns = words("#cases th").slice(2);
        enter("search", "LANES");
        seen.results = words(".case .chip");
        seen.lanes = all(".map .wrong").map((cell) => cell.title);
        enter("search", "tile");
        seen.tile = all("figure:last-of-type .map .wrong").length;
        enter("search", "log");
        seen.log = [...words(".id"), ...words("pre"), ...words("dd")];
        seen.strays = all("img, i, [src], [href]").length;
    """
    assert browse(page, script) == {
        "top": "BLOCKED",
        "columns": ["OLD: nvrtc 12.5", "NEW: nvrtc 12.6", "Change"],
        "results": ["pass (native)", "fail (mismatch, native)", "new failure"],
        "lanes": ["[32] lane 5: wrong"],
        "tile": 16 * 16 + 1,
        "log": ["<i>::log", r"</script><img src=x><!-- \x1b", "fails", "failures/1"],
        "strays": 0,
    }


def test_a_large_run_is_filtered_and_drawn_a_page_at_a_time(make_run, lanewise, browse):
    results = {f"{'mma' if n % 2 else 'warp'}/t.py::t[n={n}]": "pass" for n in range(50_000)}
    run = make_run(results | {"mma/t.py::t[n=49999]": "fail", "warp/t.py::t[n=0]": "skip"})
    script = """
        const look = () => [byId("count").textContent, all(".case").length, words(".id")[0]];
        seen.first = look();
        byId("more").click();
        seen.more = look();
        document.querySelector("#matrix [data-suite=warp].good").click();
        seen.cell = look();
        document.querySelector("#causes button").click();
        seen.cause = look();
        byId("filters").reset();
        enter("search", "f16");
        seen.search = look();
    """
    assert browse(lanewise("report", run, "--format", "html").out, script) == {
        "first": ["50,000 of 50,000 cases", 100, "mma/t.py::t[n=49999]"],
        "more": ["50,000 of 50,000 cases", 200, "mma/t.py::t[n=49999]"],
        "cell": ["24,999 of 50,000 cases", 100, "warp/t.py::t[n=2]"],
        "cause": ["1 of 50,000 cases, of one cause", 1, "mma/t.py::t[n=49999]"],
        "search": ["1 of 50,000 cases", 1, "warp/t.py::t[n=0]"],
    }
