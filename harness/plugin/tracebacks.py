"""What a result says of an exception that the test itself raised."""

import re

import pytest

_RNG_ADDRESS = re.compile(r"(?<=Generator\(PCG64\)) at 0x\w+")  # which would differ between two runs of one case


def describe_error(item: pytest.Item, report: pytest.TestReport, error: BaseException | None) -> str:
    """A result's `detail`. There is no `error` where a test that is marked as a strict xfail has passed."""
    headline = f"{type(error).__name__}: {error}".partition("\n")[0] if error else ""
    return _RNG_ADDRESS.sub("", f"{headline}\n{report.longreprtext}".strip())
