"""Kernels written in Python, as a test's process sees them: as files, which it reads and never imports."""

import ast
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lanewise.model.errors import Failure, Kind
from lanewise.model.triton import TRITON

# Each dialect, with the one device that runs it.
PYTHON_DEVICES = {"numba_cuda": "numba-cuda", "dpex": "dpex"}
PYTHON_DIALECTS = (*PYTHON_DEVICES, TRITON)


@dataclass(frozen=True)
class PythonFunction:
    """A kernel that was named as `file.py:function`."""

    name: str
    places: tuple[Path, ...]  # where its file may be, in order

    @classmethod
    def parse(cls, dialect: str, given: object, home: Path) -> "PythonFunction":
        """A relative path counts from `home`, and failing that from the current folder."""
        form = f'{dialect}= takes "file.py:function"'
        if not isinstance(given, str):
            raise TypeError(f"{form}, not a {type(given).__name__}: only the device's process may import the kernel")
        file, _, name = given.rpartition(":")
        if not (file.endswith(".py") and name.isidentifier()):
            raise ValueError(f"{form}, not {given[:80]!r}")
        return cls(name, tuple(dict.fromkeys((folder / file).resolve() for folder in (home, Path.cwd()))))

    def file(self) -> Path:
        for place in self.places:
            if place.is_file():
                return place
        raise Failure(Kind.ERROR, f"kernel {self.name} has no file: there is no {', nor '.join(map(str, self.places))}")


def read_python(file: Path) -> str:
    """By Python's own rule for encodings. Raises Failure."""
    try:
        with tokenize.open(file) as stream:
            return stream.read()
    except (SyntaxError, UnicodeDecodeError) as error:
        advice = "save it as UTF-8, or name its encoding in a first line such as `# coding: latin-1`"
        raise Failure(Kind.ERROR, f"Python cannot read {file}: {error}; {advice}") from None


def imported_files(text: str, folders: Sequence[Path]) -> dict[Path, bytes]:
    """The modules in `folders` that the import statements of `text` lead to, directly or not."""
    contents: dict[Path, bytes] = {}
    pending: list[tuple[str | bytes, Path | None]] = [(text, None)]
    while pending:
        for file in _candidates(*pending.pop(), folders):
            if file not in contents and file.is_file():
                contents[file] = file.read_bytes()
                pending.append((contents[file], file))
    return contents


def _candidates(text: str | bytes, file: Path | None, folders: Sequence[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # importing it will say so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            roots, names = folders, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            roots = file.parents[node.level - 1 : node.level] if file and node.level else folders
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for place in roots:
            for parts in (name.split(".") for name in names):
                for module in (place.joinpath(*parts[: count + 1]) for count in range(len(parts))):
                    yield from (module.with_suffix(".py"), module / "__init__.py")
