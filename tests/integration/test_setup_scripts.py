"""What the scripts of a first set-up print. Their installers are stand-ins, so nothing is downloaded."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(project):
    def run_with(installer, body, *command):
        for name in ("ci/env", "ci/install-rocm", "ci/constraints.txt", "pyproject.toml"):
            shutil.copy(ROOT / name, project.folder / project.write(name, ""))
        (project.folder / project.write(f"bin/{installer}", f"#!/bin/sh\n{body}\n")).chmod(0o755)
        path = f"{project.folder / 'bin'}:{project.environment['PATH']}"
        environment = project.environment | {"PATH": path, "LANEWISE_EXTRAS": ""}
        return subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True, check=True)

    return run_with


def test_env_says_what_it_installs_without_the_installers_log(run):
    uv = 'mkdir -p .venv; case "$*" in pip*--quiet*) ;; pip*) echo "Downloading numpy" ;; esac'
    said = run("uv", uv, sys.executable, "ci/env").stderr
    assert ("NumPy, pytest" in said, "Downloading" in said) == (True, False)


def test_install_rocm_ends_with_the_export_even_if_it_has_nothing_to_do(run):
    for micromamba in ('mkdir -p "$4"', "exit 1"):
        last = run("micromamba", micromamba, "ci/install-rocm").stderr.splitlines()[-1]
        assert "export ROCM_PATH=/" in last
        assert last.endswith("/.tools/rocm")
