"""Which of the Intel driver's debug settings make a dry run."""

import os
from types import SimpleNamespace

import pytest

from lanewise.backends.runtimes import intel_driver
from lanewise.model.errors import Unavailable

GPU, CPU = SimpleNamespace(is_gpu=True), SimpleNamespace(is_gpu=False)
READ = {"NEOReadDebugKeys": "1"}


@pytest.fixture(autouse=True)
def bare(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("variables", "dry"),
    [
        (READ, False),
        (READ | {"SetCommandStreamReceiver": "1"}, True),
        (READ | {"NEO_L0_SetCommandStreamReceiver": " 05"}, True),
        (READ | {"SetCommandStreamReceiver": "0"}, False),
        (READ | {"SetCommandStreamReceiver": "3"}, False),  # hardware, with a capture
        ({"SetCommandStreamReceiver": "1"}, False),
        ({"NEOReadDebugKeys": "0", "SetCommandStreamReceiver": "1"}, False),
    ],
)
def test_variables(variables, dry):
    os.environ.update(variables)
    intel_driver.prepare()
    assert (intel_driver.is_dry_run(GPU), intel_driver.is_dry_run(CPU)) == (dry, False)
    assert ("UseAubStream" in os.environ) == dry  # a real GPU's settings are never changed


def test_a_file_takes_the_place_of_the_variables(tmp_path):
    os.environ.update(READ | {"SetCommandStreamReceiver": "0"})
    (tmp_path / "igdrcl.config").write_text("ProductFamilyOverride = pvc\nSetCommandStreamReceiver = 1\n")
    assert intel_driver.is_dry_run(GPU)
    with pytest.raises(Unavailable, match=r"igdrcl\.config"):
        intel_driver.ask_for_dry_run("dry-pvc")


def test_a_simulator_never_passes_for_a_gpu():
    os.environ.update(READ | {"SetCommandStreamReceiver": "2"})
    with pytest.raises(Unavailable, match="simulator"):
        intel_driver.is_dry_run(GPU)


def test_a_named_dry_run_overrules_the_users_settings():
    os.environ.update({"NEO_SetCommandStreamReceiver": "2", "ZE_AFFINITY_MASK": "3"})
    intel_driver.ask_for_dry_run("dry-dg2-level-zero")
    assert intel_driver.is_dry_run(GPU)
    assert "ZE_AFFINITY_MASK" not in os.environ
