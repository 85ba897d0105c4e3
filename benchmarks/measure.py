"""What the benchmarks share: running a command as a user would, and showing figures beside their targets."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Lanewise's, CuPy's, that of NVRTC and NVIDIA's driver, SYCL's, those of Intel's GPU driver, and AMD's.
_CACHES = (
    "LANEWISE_CACHE",
    "CUPY_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "SYCL_CACHE_DIR",
    "NEO_CACHE_DIR",
    "cl_cache_dir",
    "AMD_COMGR_CACHE_DIR",
)
_NOT_INHERITED = ("PYTEST_", "PYTHONDONTWRITEBYTECODE")
# As `lanewise run` has it for the built-in suites.
NO_OTHER_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # with every process that it waited for
    megabytes: float  # the peak of the largest of them
    output: str


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self) -> bool:
        return self.value > (self.at_most or self.value) or self.value < (self.at_least or self.value)

    def __str__(self) -> str:
        value = f"{self.value:,}" if isinstance(self.value, int) else f"{self.value:,.2f}"
        target = f"at most {self.at_most:g}" if self.at_most else f"at least {self.at_least:g}" if self.at_least else ""
        return f"{self.name:34}{value:>10}  {target}{': MISSED' * self.missed}".rstrip()


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("--json", action="store_true", help="print one JSON object")
    return made


def show(figures: Sequence[Figure], *, as_json: bool, **about: object) -> None:
    about["cores"] = cores()
    if as_json:
        missed = [figure.name for figure in figures if figure.missed]
        print(json.dumps(about | {figure.name: round(figure.value, 3) for figure in figures} | {"missed": missed}))
    else:
        print(", ".join(f"{name}: {value}" for name, value in about.items()), *figures, sep="\n")


def cores() -> int:
    return len(os.sched_getaffinity(0))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lanewise-benchmark-") as folder:
        yield Path(folder)


def empty_caches(folder: Path) -> dict[str, str]:
    """Variables that send every compiler's cache to a new folder."""
    return {name: tempfile.mkdtemp(prefix=f"{name}-", dir=folder) for name in _CACHES}


def run(module: str, *arguments: object, cwd: Path, variables: Mapping[str, str], codes: Container[int] = (0,)) -> Cost:
    """Time `python -m module`. Unless it exits with one of `codes`, the benchmark ends: a broken run has no speed."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env=environment | dict(variables), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode not in codes:
        raise SystemExit(f"{output[-4000:]}\n{' '.join(command)} exited with {process.returncode}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output)


def results(folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The device of the run in `folder`, and the cases that it launched."""
    header, *cases, _ = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    return header["devices"][0], [case for case in cases if case["execution"] in ("native", "simulated", "emulated")]


def end_of(folder: Path) -> dict[str, Any]:
    """The last line of the run in `folder`."""
    return dict(json.loads((folder / "results.jsonl").read_text().splitlines()[-1]))
