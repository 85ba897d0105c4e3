"""What a worker on another machine needs from this one: the user's tests, configuration and pack."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pytest

from lanewise.model.errors import UsageError
from lanewise.plugin.identity import SUITES_CONFIG, suites_root
from lanewise.plugin.settings import RunOptions
from lanewise.results.file import NAME

_MOST_BYTES = 64 << 20  # of the user's own files
_AUTOLOAD = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", NAME)  # what marks a folder that stays behind


class Payload(NamedTuple):
    """Paths are from `/` or from `here`, so that the files lie there as they do on this machine."""

    files: dict[str, bytes]
    here: str
    arguments: list[str]
    environment: dict[str, str]
    suites_config: str | None  # if the run has no pytest configuration but the suites'


def pack_for(config: pytest.Config, settings: RunOptions) -> Payload:
    """Raises UsageError if it is too large, or cannot be read."""
    here, command = config.invocation_params.dir, settings.command

    def relative(target: object) -> str:
        path, separator, rest = str(target).partition("::")
        return os.path.relpath(here / path, here) + separator + rest

    own = command.paths if command else config.args
    typed = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *map(str, config.invocation_params.args)]
    arguments = [relative(word) if word in own and Path(word).is_absolute() else word for word in typed]
    # Of two values for an option, the later holds.
    if command:
        arguments.append(f"--lw-command={json.dumps(asdict(command) | {'paths': list(map(relative, own))})}")
    for name in ("toolchain", "assembler"):
        if name in settings.chain and (here / settings.chain[name]).is_dir():
            arguments.append(f"--lw-{name}={getattr(settings.setup.choice, name)}")
    if settings.out:
        arguments.append(f"--lw-out={settings.out}")
    paths = []
    if settings.config.path:
        arguments.append(f"--lw-config={relative(settings.config.path)}")
        paths.append(here / settings.config.path)
    else:  # or the worker would look above its scratch folder
        arguments.append(f"--lw-config={os.devnull}")
    if settings.setup.pack:
        arguments.append(f"--lw-prebuilt={relative(settings.prebuilt)}")
        paths.append(settings.setup.pack.path)
    built_in = config.inipath and suites_root(config.inipath) and not own
    if not built_in:
        arguments += [
            f"--rootdir={relative(config.rootpath)}",
            *["-c", relative(config.inipath)] * bool(config.inipath),
        ]
        paths += _sources([config.rootpath, *(here / each for each in config.option.rsyncdir)])
    try:
        files = {_from_root(path): path.read_bytes() for path in paths}
    except OSError as error:
        raise UsageError(f"cannot send {error.filename} to the workers: {error.strerror}") from None
    environment = {_AUTOLOAD: os.environ.get(_AUTOLOAD, "")}
    return Payload(files, _from_root(here), arguments, environment, SUITES_CONFIG if built_in else None)


def _sources(roots: list[Path]) -> Iterator[Path]:
    size = 0
    for root in roots:
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if _holds_source(Path(folder, name))]
            for path in filter(Path.is_file, (Path(folder, name) for name in names if not name.startswith("."))):
                if (size := size + path.stat().st_size) > _MOST_BYTES:
                    fix = "set --rootdir to the folder that contains your tests"
                    raise UsageError(f"{root} has over {_MOST_BYTES >> 20} MiB, too much to send to workers; {fix}")
                yield path


def _holds_source(folder: Path) -> bool:
    return not folder.name.startswith((".", "__pycache__")) and not any(
        (folder / mark).exists() for mark in _NOT_SOURCE
    )


def _from_root(path: Path) -> str:
    return os.path.relpath(path, "/")
