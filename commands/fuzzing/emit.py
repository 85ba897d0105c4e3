"""`--emit`: each program as a source file that a vendor's compiler takes as it is."""

import shlex
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lanewise.build.batches import build_arch, join
from lanewise.execute.target import Target
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model import plain
from lanewise.model.errors import UsageError
from lanewise.results.disk import CannotWrite, writing

_OPENING = "// A program that `lanewise fuzz` wrote:"
_SUFFIXES = {"cuda": "cu", "hip": "hip", "opencl": "cl", "ptx": "ptx"}
_HEADERS = {"hip": ["#include <hip/hip_runtime.h>", "#include <hip/hip_fp16.h>"]}  # which hiprtc has unasked


@dataclass(frozen=True)
class SourceFile:
    """One program, and the name of its file."""

    name: str
    text: str

    @classmethod
    def of(cls, kernel: ProgramKernel, on: Target, id: str, stem: str) -> "SourceFile":
        """The very text that the device's compiler gets, after a comment with its id and its options."""
        device = on.capabilities
        source = kernel._source(device, build_arch(device, [kernel._needs.min_arch]))
        options = plain.line(shlex.join([*source.options, *on.builder.options]))
        about = f"// for {device.target}" + f", with {options}" * bool(options)
        lines = [f"{_OPENING} {id}", about, *_HEADERS.get(source.dialect, ()), join([source]).text]
        return cls(f"{stem}.{_SUFFIXES[source.dialect]}", "\n".join(lines))


class SourceFolder:
    """It removes nothing, and replaces a file only if the fuzzer wrote it and `overwrite` allows."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(f"--emit requires a folder, but {path} is a file")
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        self.path, self._overwrite = path, overwrite

    def add(self, files: Iterable[SourceFile]) -> None:
        """Raises CannotWrite."""
        for file in files:
            self._write(file)

    def _write(self, file: SourceFile) -> None:
        path, content = self.path / file.name, file.text.encode()
        with writing(path):
            if path.exists() and (held := path.read_bytes()) != content:
                if not held.startswith(_OPENING.encode()):
                    raise CannotWrite(f"{path} exists and was not written by the fuzzer; use another --emit folder")
                if not self._overwrite:
                    raise CannotWrite(
                        f"{path} exists with different content; use another --emit folder, or add --overwrite"
                    )
                path.unlink()
            if not path.exists():
                with path.open("xb") as new:
                    new.write(content)
