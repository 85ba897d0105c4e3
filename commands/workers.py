"""How many workers a run takes when nobody says. One process is the bottleneck on a GPU and on the simulator."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lanewise.build.builder import usable_cores
from lanewise.model.errors import Unavailable
from lanewise.model.options import WORKERS_PER_GPU
from lanewise.support.registry import backend_names, device_names, load_backend

_MOST_SIMULATORS = 16  # each has a compiler and a driver in memory
# Any other option of pytest's may narrow the run, want the terminal, or have its own idea of workers.
_INDIFFERENT = {"-q", "-v", "-x", "--color", "--durations", "--junitxml", "--junit-xml", "--maxfail", "--tb"}


def default_workers(options: argparse.Namespace, suites: Sequence[str], pytest_words: Sequence[str]) -> int:
    """For a run of built-in suites alone. 0 is for none."""
    flags = {word.partition("=")[0] for word in pytest_words if word.startswith("-")}
    whole = options.tier != "smoke" and not any("/" in suite for suite in suites)
    if not whole or options.sanitize or flags - _INDIFFERENT or os.environ.get("PYTEST_ADDOPTS"):
        return 0
    named = device_names(options.device or [])
    workers = 0
    if any(map(_is_simulated, wanted := named or _required(options))) and not any(map(_is_gpu, wanted)):
        workers = min(usable_cores(), _MOST_SIMULATORS)
    elif any(map(_is_gpu, named or backend_names())):  # half of the cores are left to the compilers
        workers = min(usable_cores() // 2, options.workers_per_gpu or WORKERS_PER_GPU, WORKERS_PER_GPU)
    return workers if workers > 1 else 0


def _required(options: argparse.Namespace) -> Sequence[str]:
    from lanewise.results.config import load_config

    return () if options.prebuilt else load_config(Path(options.config) if options.config else None).require.devices


def _is_simulated(device: str) -> bool:
    with suppress(Unavailable):
        return bool(load_backend(device.partition(":")[0]).simulates)
    return False


def _is_gpu(device: str) -> bool:
    backend, _, selector = device.partition(":")
    with suppress(Unavailable):  # opening it will say why
        return not selector.startswith("cpu") and bool(load_backend(backend).visible_gpu())
    return False
