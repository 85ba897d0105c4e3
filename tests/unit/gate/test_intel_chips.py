"""Each Intel GPU goes by its chip, and what was stored under `sycl/gpu` still works."""

import json
from dataclasses import replace

import pytest

from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets.intel_chips import chip_name
from lanewise.results.config import Require
from lanewise.results.records import Case, Status
from lanewise.results.waivers import parse_waiver

MAX, ARC = {"model": "Max 1550", "sub_group_sizes": [16, 32]}, {"model": "Arc", "sub_group_sizes": [8, 16, 32]}


@pytest.mark.parametrize(
    ("ip_version", "pci_id", "name"),
    [
        (0x030F0007, 0x0BD5, "pvc"),
        (0x000C0801, 0x0BD5, "pvc"),  # as 22.43 reports the same GPU
        (0x030F4007, 0x0BD4, "pvc_vg"),
        (0x000C0801, 0x0BD4, "pvc_vg"),
        (0x030DC008, 0x56A0, "dg2"),
        (0x030E0005, 0x56A5, "dg2"),
        (0x000C0701, 0x56A0, "dg2"),
        (0x0311C004, 0x7D55, "mtl"),
        (0x000C0700, 0x7D55, "mtl"),
        (0x05004000, 0xE20B, "bmg"),
        (0x05010004, 0x64A0, "lnl"),
        (0x03000000, 0x9A49, "gpu_9a49"),
        (0x000C0000, 0x9A49, "gpu_9a49"),
        (0x0A000000, 0x0123, "gpu_0123"),
        (0, 0, "gpu_acme_r_x_1"),
    ],
)
def test_a_chip_has_one_name_under_every_driver(ip_version, pci_id, name):
    assert chip_name(ip_version, pci_id, "Acme(R) X/1 ") == name


@pytest.fixture
def run_on(make_run):
    def make(target, device, result="pass"):
        file = make_run({"a": result}, target=target) / "results.jsonl"
        header, *rest = file.read_text().splitlines(keepends=True)
        header = json.loads(header)
        header["devices"][0] |= device
        file.write_text("".join([json.dumps(header) + "\n", *rest]))
        return file.parent

    return make


@pytest.mark.parametrize("backend", ["sycl", "dpex"])
def test_an_unnamed_chip_is_compared_case_by_case_with_the_same_gpu(run_on, diff, backend):
    unnamed, named = f"{backend}/gpu", f"{backend}/pvc"
    assert diff(run_on(unnamed, MAX, "fail"), run_on(named, MAX, "fail"))[0] == 0
    for old, new in ((unnamed, named), (named, unnamed)):
        code, report = diff(run_on(old, MAX), run_on(new, MAX, "fail"))
        assert (code, [(each["target"], each["change"]) for each in report["regressions"]]) == (
            1,
            [(named, "new failure")],
        )


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (("sycl/pvc", MAX), ("sycl/dg2", ARC), 7),
        (("sycl/gpu", MAX), ("sycl/dg2", ARC), 7),
        (("sycl/gpu", MAX), ("sycl/bmg", MAX | {"model": "B580"}), 7),
        (("sycl/gpu", ARC), ("sycl/lnl", MAX | {"model": "Arc"}), 7),  # two chips with one name on the box
        (("sycl/gpu", MAX), ("sycl/gpu", ARC), 7),
        (("sycl/gpu", MAX), ("sycl/cpu", MAX), 7),
        (("sycl/gpu", MAX), ("sycl/gpu", MAX | {"model": "Max 1100"}), 0),
        (("sycl/pvc", MAX), ("sycl/pvc", MAX | {"model": "Max 1100"}), 0),
    ],
)
def test_two_chips_are_not_comparable(run_on, diff, old, new, code):
    assert diff(run_on(*old), run_on(*new))[0] == code


def test_a_dry_run_does_not_stand_in_for_the_gpu_in_a_diff(run_on, diff):
    code, report = diff(run_on("sycl/pvc", MAX), run_on("sycl/pvc", MAX | {"dry_run": True}, "pass compiled"))
    assert (code, [each["change"] for each in report["regressions"]]) == (1, ["lost coverage"])


@pytest.mark.parametrize(
    ("pattern", "device", "target", "covered"),
    [
        ("sycl/gpu", "sycl:gpu", "sycl/pvc", True),
        ("sycl/gpu", "sycl:1", "sycl/gpu_9a49", True),
        ("sycl/gpu", "sycl:gpu", "sycl/gpu", True),
        ("*/gpu", "dpex", "dpex/dg2", True),
        ("sycl/gpu", "dpex", "dpex/dg2", False),
        ("sycl/gpu", "sycl:cpu", "sycl/cpu", False),
        ("sycl/gpu", "pvc", "sycl/pvc", False),  # a build, which it never covered
        ("*/gpu", "cuda", "cuda/sm_90", False),
        ("sycl/pvc", "sycl:gpu", "sycl/pvc", True),
        ("sycl/pvc", "sycl:gpu", "sycl/dg2", False),
    ],
)
def test_what_a_waivers_target_covers(pattern, device, target, covered):
    entry = {"case": "*", "target": pattern, "compiler": ">=1", "kind": "mismatch", "reason": "ours"}
    assert parse_waiver(entry, origin="user").on_target(Case("a", device, target, Status.FAIL)) == covered


@pytest.mark.parametrize("wanted", ["sycl", "sycl:gpu", "sycl:cpu"])
def test_only_a_real_gpu_meets_a_requirement_for_one(wanted):
    real = intel_targets.targets()["pvc"]
    dry = replace(real, gpu=False, dry_run=True)
    assert bool(Require((wanted,)).unmet({"sycl:gpu": real})) == (wanted == "sycl:cpu")
    for name in ("sycl:gpu", "sycl:dry-pvc"):
        assert Require((wanted,)).unmet({name: dry}) == [
            f"device {wanted} is required, but the run has {name} (a dry run)"
        ]
    assert not Require(("sycl:dry-pvc",)).unmet({"sycl:dry-pvc": dry})
