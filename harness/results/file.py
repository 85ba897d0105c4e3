"""results.jsonl, written as the run goes. docs/results.md has the format."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import msgspec

from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import UsageError
from lanewise.results.compile_time import CompileTally
from lanewise.results.disk import writing
from lanewise.results.folder import FolderLock, clear_run
from lanewise.results.records import Case
from lanewise.support.homes import own_homes

FORMATS = (1, 2)
NAME = "results.jsonl"


def format_for(*, simulated: bool) -> int:
    """The oldest that will do. A reader of format 1 does not know `simulated`, and could take it for hardware."""
    return 2 if simulated else 1


class ResultsWriter:
    """Writes one run's results, and keeps other runs out of its folder until it is closed."""

    def __init__(self, folder: Path, *, overwrite: bool, beside: Sequence[str] = (), keep: Sequence[Path] = ()) -> None:
        """Checks the folder, but leaves it alone until `begin`.

        `beside` names what else shows that a run was there. `keep` has what this run reads, which may lie there too.
        """
        self.path = folder / NAME
        self._mode = "w" if overwrite else "x"
        self.compile_time = CompileTally()
        self._keep = keep
        self._file: IO[str] | None = None
        self._lock = FolderLock(folder, NAME)
        self._earlier = next((folder / name for name in (NAME, *beside) if (folder / name).exists()), None)
        if self._earlier and not overwrite:
            self.close()
            fix = "choose another folder, or pass --overwrite (--lw-overwrite for pytest)"
            raise UsageError(f"{self._earlier} contains an earlier run; {fix}")

    def begin(self, devices: Mapping[str, Capabilities], **settings: object) -> None:
        """Replace any earlier run, and write the header."""
        with writing(self.path):  # line-buffered, so that a killed run keeps every finished case
            self._file = self.path.open(self._mode, buffering=1, encoding="utf-8")
        if self._earlier:
            clear_run(self.path.parent, self._keep)
        packages = {package: version(package) for package in ("lanewise", "numpy", "pytest")}
        header = {
            "format": format_for(simulated=any(device.simulated for device in devices.values())),
            "started": _now(),
            "versions": {"python": platform.python_version()} | packages,
            "homes": own_homes(),
            "devices": [describe_device(name, capabilities) for name, capabilities in devices.items()],
        }
        self._write("run", **header | settings)

    def add(self, case: Case) -> None:
        line = case.to_json()
        self.compile_time.add(line.pop("builds", ()))
        self._write("case", **line)

    def end(
        self, *, cases: int, exit_code: int, shortfalls: Sequence[str] = (), other_failures: int | None = None
    ) -> None:
        """Write the last line. `other_failures` counts the failed tests that use no device."""
        compiling = msgspec.to_builtins(self.compile_time.result())
        counts = {"cases": cases, "exit_code": exit_code, "other_failures": other_failures, "compile": compiling}
        known = {key: count for key, count in counts.items() if count is not None}
        self._write("end", finished=_now(), **known, shortfalls=list(shortfalls))

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # only a line whose failure has been reported can still be in the buffer
                self._file.close()
        self._lock.close()

    def _write(self, line_type: str, /, **fields: object) -> None:
        assert self._file, "the run has begun"
        with writing(self.path):
            self._file.write(json.dumps({"type": line_type, **fields}) + "\n")


def describe_device(name: str, capabilities: Capabilities) -> dict[str, Any]:
    """A device's name, target and capabilities as plain values, as the header of the results has them."""
    described = {"name": name, "target": capabilities.target, **asdict(capabilities)}
    return described | {"types": sorted(capabilities.types), "features": sorted(capabilities.features)}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
