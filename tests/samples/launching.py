"""Forty cases for the stand-in, which do what a file named after one of them says."""

import os
import signal
from pathlib import Path

import pytest

from lanewise import Kernel


@pytest.mark.parametrize("n", range(40))
def test_launch(device, n):
    if (orders := Path(f"at_{n}")).exists():
        words = orders.read_text().split()
        if "always" not in words:
            orders.unlink()
        if "die" in words:
            os.kill(os.getpid(), signal.SIGKILL)
        for word in words:
            Path(word).touch()
    device.launch(Kernel("k", cuda=f"// {n // 10}"), threads=1)
    with Path("ran.log").open("a") as log:
        log.write(f"{device.name}\n")
