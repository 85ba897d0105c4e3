"""Where a simulated device stands for its chip, and where it does not."""

import argparse
from dataclasses import replace

import pytest

from lanewise.backends.targets import amd
from lanewise.commands import workers
from lanewise.kernels.fuzz.known import known_bugs
from lanewise.model.capabilities import CompilerInfo, CompilerRange
from lanewise.model.errors import Kind, UsageError
from lanewise.plugin.marker import read_marker
from lanewise.results.caveats import caveats
from lanewise.results.config import Require
from lanewise.results.file import ResultsWriter
from lanewise.results.reader import read_header
from lanewise.results.records import Case, Status
from lanewise.results.waivers import parse_waiver
from lanewise.support.registry import device_names, static_target

SIMULATOR, CHIP = amd.simulated("gfx942"), amd.capabilities("gfx942")
HIPRTC = CompilerInfo("hiprtc", "6.3", "", "", "")
ENTRY = {"case": "*", "compiler": "hiprtc==6.3", "kind": "mismatch", "reason": "a bug"}


@pytest.mark.parametrize(
    ("origin", "pattern", "covered"),
    [
        ("shipped", "hip/gfx942", [True, True]),
        ("shipped", "hip/gfx942-on-sim", [True, True]),
        ("shipped", "hip/gfx1100", [False, False]),
        ("user", "hip/gfx942-on-sim", [True, False]),
        ("user", "hip/*-on-sim", [True, False]),
        ("user", "hip/gfx942", [False, True]),
        ("user", "hip/*", [True, True]),
    ],
)
def test_known_issues_follow_the_machine_code_and_waivers_their_target(origin, pattern, covered):
    waiver = parse_waiver(ENTRY | {"target": pattern}, origin=origin)
    cases = [Case("a", "d", device.target, Status.FAIL, kind=Kind.MISMATCH) for device in (SIMULATOR, CHIP)]
    assert [waiver.covers(case, HIPRTC) for case in cases] == covered


def test_the_fuzzers_known_bugs_do_too():
    bug = replace(known_bugs()[0], targets=("hip/gfx942",), compilers=(CompilerRange.parse("hiprtc==6.3"),))
    devices = (SIMULATOR, CHIP, amd.simulated("gfx90a"))
    assert [bug.afflicts(replace(device, compiler=HIPRTC)) for device in devices] == [True, True, False]


@pytest.mark.parametrize(("typed", "meant"), [("sim:gfx942", "hip/gfx942-on-sim"), ("sim/*", r"hip/\*-on-sim")])
def test_a_waiver_that_names_the_device_is_told_its_target(typed, meant):
    with pytest.raises(UsageError, match=f"did you mean '{meant}'"):
        parse_waiver(ENTRY | {"target": typed}, origin="user")


def test_it_does_not_stand_in_for_a_required_gpu():
    assert Require(("hip",)).unmet({"sim:gfx942": SIMULATOR}) == ["device hip is required, but the run has sim:gfx942"]
    assert Require(("sim:gfx942",)).unmet({"sim:gfx942": SIMULATOR}) == []


def test_it_meets_a_marker_for_hip_and_none_can_name_it():
    assert read_marker(pytest.mark.requires(backend="hip", min_arch="gfx90a").mark).unmet_by(SIMULATOR) is None
    with pytest.raises(UsageError, match="write backend='hip'"):
        read_marker(pytest.mark.requires(backend="sim").mark)


def test_its_names():
    assert device_names(["SIM", "sim:gfx942,sim:gfx950"]) == ["sim:gfx942", "sim:gfx1100", "sim:gfx950"]
    assert [static_target(name)[1] for name in ("sim:gfx942", "hip/gfx942-on-sim")] == [CHIP, CHIP]
    with pytest.raises(UsageError, match="sim:gfx90a, sim:gfx942, sim:gfx950, sim:gfx1100, sim:gfx1201"):
        device_names(["sim:gfx908"])


@pytest.mark.parametrize(("devices", "format"), [({"hip": CHIP}, 1), ({"hip": CHIP, "sim:gfx942": SIMULATOR}, 2)])
def test_only_a_run_with_one_has_the_newer_format(tmp_path, devices, format):
    writer = ResultsWriter(tmp_path, overwrite=False)
    writer.begin(devices)
    writer.close()
    assert read_header(tmp_path).header["format"] == format


def test_its_caveat_stays_beside_a_gpu():
    (alone,), (beside,) = (caveats(map(vars, devices)) for devices in ([SIMULATOR], [SIMULATOR, CHIP]))
    assert alone.startswith("No GPU was tested: simulated results")
    assert beside.startswith("Simulated results")


@pytest.mark.parametrize(
    ("device", "required", "tier", "count"),
    [(["sim"], [], None, 6), (None, ["sim"], None, 6), (["sim"], [], "smoke", 0), (["host"], ["sim"], None, 0)],
)
def test_whole_suites_take_every_core(monkeypatch, tmp_path, device, required, tier, count):
    monkeypatch.setattr(workers, "usable_cores", lambda: 6)
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    (config := tmp_path / "lanewise.toml").write_text(f"[require]\ndevices = {required}")
    options = argparse.Namespace(device=device, tier=tier, config=config)
    vars(options).update(dict.fromkeys(["sanitize", "prebuilt", "workers_per_gpu"]))
    assert workers.default_workers(options, ["warp"], []) == count
