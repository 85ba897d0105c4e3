"""Runs on another machine just before a worker does, and unpacks its `Luggage` there. execnet sends this very text."""

import atexit
import os
import shlex
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any


def unpack(luggage: dict[str, Any]) -> str:
    """Into a scratch folder that stands for the controller's `/`. Returns a folder for the worker's replays."""
    scratch = Path(tempfile.mkdtemp(prefix="lanewise-worker-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    for name, content in luggage["files"].items():
        path = scratch / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (here := scratch / "root" / luggage["here"]).mkdir(parents=True, exist_ok=True)
    os.chdir(here)
    arguments = luggage["arguments"]
    if suites_config := luggage["suites_config"]:
        arguments += ["-c", str(files("lanewise.suites") / suites_config)]
    os.environ.update(luggage["environment"], PYTEST_ADDOPTS=shlex.join(arguments))
    return str(scratch / "out")


if __name__ == "__channelexec__":
    channel = globals()["channel"]
    channel.send(unpack(channel.receive()))
