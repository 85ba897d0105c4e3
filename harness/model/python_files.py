"""Kernels written in Python, as a test's process sees them: as files, which it reads and never imports."""

import ast
import importlib.util
import site
import sysconfig
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import takewhile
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
        form = f'{dialect}= must be "file.py:function"'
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


def packages_of(folder: Path) -> list[Path]:
    """`folder` and those above it, as far as each is a package."""
    return list(takewhile(lambda each: (each / "__init__.py").is_file(), (folder, *folder.parents)))


def import_root(folder: Path) -> Path | None:
    """Where the package that holds `folder` is imported from, unless there is none or it is installed."""
    packages = packages_of(folder)
    return packages[-1].parent if packages and not _is_installed(folder) else None


@cache
def installation_folders() -> list[Path]:
    """Those of the standard library, and those into which pip installs."""
    folders = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    return [Path(folder).resolve() for folder in folders]


def _is_installed(path: Path) -> bool:
    return any(map(path.resolve().is_relative_to, installation_folders()))


def imported_files(text: str, folders: Sequence[Path], *, on_path: bool = False) -> dict[Path, bytes]:
    """The modules in `folders` that the import statements of `text` lead to, directly or not.

    The text is of a file in the first folder. `on_path` adds whatever else Python finds, unless it is installed.
    """
    contents: dict[Path, bytes] = {}
    pending: list[tuple[str | bytes, Path]] = [(text, folders[0] if folders else Path())]
    while pending:
        for file in _candidates(*pending.pop(), folders, on_path):
            if file not in contents and file.is_file():
                contents[file] = file.read_bytes()
                pending.append((contents[file], file.parent))
    return contents


def _roots_on_path(name: str) -> list[Path]:
    """Nothing is imported to find a name with no dot."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if not spec:
        return []
    places = spec.submodule_search_locations or ([str(spec.origin)] if spec.has_location else [])
    return [Path(place).parent for place in places if not _is_installed(Path(place))]


@lru_cache(maxsize=256)  # a build looks for a kernel's imports several times, to notice files that change meanwhile
def _imports(text: str | bytes) -> list[tuple[int, list[str]]]:
    """The level and the dotted names of each import statement."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # importing it will say so
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found.append((0, [alias.name for alias in node.names]))
        elif isinstance(node, ast.ImportFrom):
            found.append((node.level, [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]))
    return found


def _candidates(text: str | bytes, home: Path, folders: Sequence[Path], on_path: bool) -> Iterator[Path]:
    for level, names in _imports(text):
        if level:
            yield from (package / "__init__.py" for package in packages_of(home))
        for parts in (name.split(".") for name in names):
            others = _roots_on_path(parts[0]) if on_path and not level else []
            for place in (home, *home.parents)[level - 1 : level] if level else (*folders, *others):
                for module in (place.joinpath(*parts[: count + 1]) for count in range(len(parts))):
                    yield from (module.with_suffix(".py"), module / "__init__.py")
