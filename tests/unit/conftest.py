"""Unit tests need no compiler, device, browser, network or optional extra. The rest are in ../integration."""

import pytest


@pytest.fixture(autouse=True)
def _empty_path(monkeypatch):
    """So that a test which looks for a tool fails on every machine, and not only on a bare one."""
    monkeypatch.setenv("PATH", "")
