"""Fixtures for the tests of Lanewise itself, most of which drive it as a user does: from another folder."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import connect
from lanewise.model.errors import Unavailable

ROOT = Path(__file__).parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path):
    """By default pytest passes over any folder named `build`, and the tests of that layer are in one."""
    return False if collection_path.name == "build" and collection_path.is_relative_to(ROOT / "tests") else None


@dataclass
class Finished:
    code: int
    output: str
    lines: list

    @property
    def cases(self):
        """By the test's name, for a run on one device."""
        return {line["id"].partition("::")[2]: line for line in self.lines if line["type"] == "case"}

    @property
    def outcomes(self):
        """Every result but for its time, in an order that does not depend on the run's."""
        cases = (line | {"seconds": 0} for line in self.lines if line["type"] == "case")
        return sorted(cases, key=lambda case: (case["id"], case["device"]))

    @property
    def complete(self):
        return bool(self.lines) and self.lines[-1]["type"] == "end"


class Project:
    """A user's folder."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        self._runs = 0

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return name

    def logged(self, name):
        """The lines that have been added to a log since this was last asked."""
        log = self.folder / name
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(lines)

    def sample(self, name):
        shutil.copy(ROOT / "tests" / "samples" / f"{name}.py", self.folder / f"test_{name}.py")
        return f"test_{name}.py"

    def install_stand_in(self, **environment):
        """Add the back end `standin`, as a third party's package would."""
        self.write("site/standin-1.dist-info/METADATA", "Name: standin\nVersion: 1\n")
        self.write("site/standin-1.dist-info/entry_points.txt", "[lanewise.backends]\nstandin = standin:BACKEND\n")
        shutil.copy(ROOT / "tests" / "samples" / "standin.py", self.folder / "site")
        self.add_to_path("site")
        self.environment |= environment | {"LANEWISE_CACHE": str(self.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}

    def pretend_cores(self, count):
        self.write("cores/sitecustomize.py", f"import os\nos.sched_getaffinity = lambda pid: range({count})\n")
        self.add_to_path("cores")

    def ship_waiver(self, entry):
        """Write the plugin `known`, which adds `entry` to the shipped waivers."""
        self.write(
            "site/known.py",
            f"""
            from lanewise.results.waivers import parse_waiver, shipped_waivers
            shipped_waivers().append(parse_waiver({entry}, origin="shipped"))
            """,
        )

    def toolchain(self, name, flags="", rewrite="cat"):
        """The host's C++ compiler as a release of its own, whose bugs come from `flags` or a filter on its input."""
        compiler = shutil.which("c++") or shutil.which("g++") or shutil.which("clang++")
        script = self.write(f"{name}/bin/c++", f'#!/bin/sh\n# {name}\n{rewrite} | exec {compiler} {flags} "$@"\n')
        (self.folder / script).chmod(0o755)
        return name

    def add_to_path(self, name):
        folders = [str(self.folder / name), self.environment.get("PYTHONPATH")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def module(self, *arguments, out=None):
        process = self.start(*arguments)
        output, _ = process.communicate()
        return Finished(process.returncode, output, self.results(out) if out else [])

    def results(self, out):
        path = self.folder / out / "results.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def lanewise(self, *arguments, out=None):
        return self.module("lanewise", *arguments, out=out)

    def run(self, *arguments, command="run"):
        self._runs += 1
        return self.lanewise(command, *arguments, "--out", f"out{self._runs}", out=f"out{self._runs}")

    def pytest(self, *arguments):
        return self.module("pytest", *arguments)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For one run that many tests look at."""
    return Project(tmp_path_factory.mktemp("project"))


@cache
def _unavailable(name):
    try:
        connect(name, DeviceOptions()).close()
    except Unavailable as problem:
        return f"{name} is {problem.state}: {problem.cause}"
    return None


@pytest.fixture(scope="session")
def lacking():
    """Skips for want of something optional, except in CI, which installs it all."""

    def lack(reason):
        (pytest.fail if os.environ.get("LANEWISE_TESTS_NEED_EVERYTHING") else pytest.skip)(reason)

    return lack


@pytest.fixture(scope="session")
def need(lacking):
    def need_devices(*names):
        for name in names:
            if reason := _unavailable(name):
                (pytest.skip if name in ("cuda", "numba-cuda") else lacking)(reason)  # CI has no GPU

    return need_devices


@pytest.fixture
def need_triton(lacking):
    if not importlib.util.find_spec("triton"):
        lacking("Triton is not installed")


@pytest.fixture
def host(need):
    need("host:32")


@pytest.fixture(scope="session")
def reference():
    """Data that others made, where a checkout has it beside itself."""
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the outside reference data is not beside this checkout")
    return folder
