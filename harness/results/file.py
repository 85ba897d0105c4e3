"""results.jsonl, written as the run goes. docs/results.md has the format."""

import json
import platform
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lanewise.capabilities import Capabilities
from lanewise.errors import UsageError
from lanewise.results.disk import writing
from lanewise.results.records import Case

FORMAT = 1
NAME = "results.jsonl"


class ResultsWriter:
    def __init__(self, folder: Path, *, overwrite: bool, beside: Sequence[str] = ()) -> None:
        """Checks the folder, but leaves it alone until `begin`. `beside` names what else the run would replace."""
        self.path = folder / NAME
        self._mode = "w" if overwrite else "x"
        for path in (self.path, *(folder / name for name in beside)):
            if path.exists() and not overwrite:
                raise UsageError(
                    f"{path} holds an earlier run; name another folder, or give --overwrite (to pytest, --lw-overwrite)"
                )
        with writing(self.path):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()

    def begin(self, devices: Mapping[str, Capabilities], **settings: object) -> None:
        with writing(self.path):  # line-buffered, so that a killed run keeps every finished case
            self._file = self.path.open(self._mode, buffering=1, encoding="utf-8")
        packages = {package: version(package) for package in ("lanewise", "numpy", "pytest")}
        header = {
            "format": FORMAT,
            "started": _now(),
            "versions": {"python": platform.python_version()} | packages,
            "devices": [describe_device(name, capabilities) for name, capabilities in devices.items()],
        }
        self._write("run", **header | settings)

    def add(self, case: Case) -> None:
        self._write("case", **case.to_json())

    def end(self, *, cases: int, exit_code: int, shortfalls: Sequence[str] = ()) -> None:
        self._write("end", finished=_now(), cases=cases, exit_code=exit_code, shortfalls=list(shortfalls))

    def close(self) -> None:
        with suppress(OSError):  # only a line whose failure has been reported can still be in the buffer
            self._file.close()

    def _write(self, line_type: str, /, **fields: object) -> None:
        with writing(self.path):
            self._file.write(json.dumps({"type": line_type, **fields}) + "\n")


def describe_device(name: str, capabilities: Capabilities) -> dict[str, Any]:
    described = {"name": name, "target": capabilities.target, **asdict(capabilities)}
    return described | {"types": sorted(capabilities.types), "features": sorted(capabilities.features)}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
