"""Runs on another machine just before a worker does, and unpacks its `Payload` there. execnet sends this very text."""

import atexit
import os
import shlex
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any


def unpack(payload: dict[str, Any]) -> str:
    """Into a scratch folder that stands for the controller's `/`. Returns a folder for the worker's replays."""
    scratch = Path(tempfile.mkdtemp(prefix="lanewise-worker-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    for name, content in payload["files"].items():
        path = scratch / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (here := scratch / "root" / payload["here"]).mkdir(parents=True, exist_ok=True)
    os.chdir(here)
    arguments = payload["arguments"]
    if suites_config := payload["suites_config"]:
        arguments += ["-c", str(files("lanewise.suites") / suites_config)]
    os.environ.update(payload["environment"], PYTEST_ADDOPTS=shlex.join(arguments))
    return str(scratch / "out")


if __name__ == "__channelexec__":
    channel = globals()["channel"]
    channel.send(unpack(channel.receive()))
