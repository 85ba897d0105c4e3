"""Follows a user's #include lines and imports, so that editing a header rebuilds its kernels."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lanewise.model.errors import Failure, Kind
from lanewise.model.python_files import PYTHON_DIALECTS, imported_files

# Wherever they stand, even in a comment: a file too many only costs a rebuild.
_NAMED = re.compile(r'(?:#\s*(?:include|import|embed)|__has_include)(?:_next)?[\s(]*(?:/\*.*?\*/\s*)*(["<])([^">\n]+)')
_BY_MACRO = re.compile(r"^[ \t]*#[ \t]*include(?:_next)?[ \t]+\w", re.MULTILINE)
_CONTINUED = re.compile(r"\\\r?\n")
_FOLDER_FLAGS = ("--include-path", "-isystem", "-iquote", "-idirafter", "-I")
_FILE_FLAGS = ("--pre-include", "-include", "-imacros")
# Where C++ compilers look for what any package of the machine may have installed.
SYSTEM_FOLDERS = (Path("/usr/local/include"), Path("/usr/include"))


def included_digest(dialect: str, text: str, options: Sequence[str], here: Path = Path()) -> str:
    """A digest of every file that `text` can read. The toolchain's own headers count with the compiler."""
    contents = included_files(dialect, text, options, here)
    if contents is None:  # no earlier build can be trusted
        return secrets.token_hex()
    return hashlib.sha256(repr(list(contents.values())).encode()).hexdigest() if contents else ""


def included_files(dialect: str, text: str, options: Sequence[str], here: Path) -> dict[Path, bytes] | None:
    """For a compiler that runs in `here`. None if a macro names one of them, since only the compiler knows which."""
    folders = include_folders(options, here)
    if dialect in PYTHON_DIALECTS:
        return imported_files(text, folders)
    contents: dict[Path, bytes] = {}
    pending = [(_forced(options) + text, here)]
    while pending:
        including, home = pending.pop()
        if _includes_by_macro(including):
            return None
        for name, _ in _names(including):
            for path in _found(name, (home, *folders)):
                if path not in contents:
                    contents[path] = path.read_bytes()
                    pending.append((contents[path].decode("utf-8-sig", errors="surrogateescape"), path.parent))
    return contents


def may_include_own(text: str, options: Sequence[str]) -> bool:
    """Whether it names a file that could be the user's, be it there yet or not."""
    searches = any(_values(options, _FOLDER_FLAGS))
    return _includes_by_macro(text) or any(searches or quoted for _, quoted in _names(_forced(options) + text))


def includes_any(text: str, options: Sequence[str]) -> bool:
    """Whether it names any file at all."""
    return _includes_by_macro(text) or bool(_names(_forced(options) + text))


def is_system_folder(folder: Path) -> bool:
    """One of `SYSTEM_FOLDERS`, or its part for one processor. A compiler's own folder within it is not."""
    real = folder.resolve()
    return real in SYSTEM_FOLDERS or (real.parent in SYSTEM_FOLDERS and "-linux-" in real.name)


def require_unshadowed(file: Path, text: str, options: Sequence[str], here: Path) -> None:
    """A compiler gets a file's text alone, and so looks elsewhere before it looks beside that file."""
    earlier = [here, *include_folders(options, here)]
    earlier = earlier[: earlier.index(file.parent)]
    for name, quoted in _names(text):
        beside, taken = (next(_found(name, folders), None) for folders in ([file.parent], earlier))
        if quoted and beside and taken and taken.read_bytes() != beside.read_bytes():
            raise Failure(
                Kind.ERROR, f"{file} includes {beside}, but the compiler could read {taken} instead; rename one"
            )


@contextmanager
def left_alone(dialect: str, text: str, options: Sequence[str], here: Path = Path()) -> Iterator[None]:
    """Around a build, which must not be kept as that of headers that it may never have read."""
    before = included_files(dialect, text, options, here) or {}
    yield
    after = included_files(dialect, text, options, here) or {}
    if changed := sorted(path for path, _ in before.items() ^ after.items()):
        raise Failure(Kind.ERROR, f"{changed[0]} changed while it was being compiled; run again")


def include_folders(options: Sequence[str], here: Path = Path()) -> list[Path]:
    """The folders that compiler options add to the search for headers, as absolute paths."""
    return [(here / folder).resolve() for folder in _values(options, _FOLDER_FLAGS)]


def without_folders(options: Sequence[str]) -> tuple[str, ...]:
    """The options, less those that name folders to search for headers."""
    return tuple(
        option
        for before, option in zip(["", *options], options, strict=False)
        if not option.startswith(_FOLDER_FLAGS) and before not in _FOLDER_FLAGS
    )


def _forced(options: Sequence[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in _values(options, _FILE_FLAGS))


def _includes_by_macro(text: str) -> bool:
    return "include" in text and bool(_BY_MACRO.search(text))


def _names(text: str) -> list[tuple[str, bool]]:
    """Each file that `text` names, and whether in quotes."""
    text = _CONTINUED.sub("", text)
    if not ("include" in text or "import" in text or "embed" in text):  # which is far quicker than the pattern
        return []
    return [(name, opening == '"') for opening, name in _NAMED.findall(text)]


def _found(name: str, folders: Sequence[Path]) -> Iterator[Path]:
    """A link keeps its own place, since that is where its own includes are looked for."""
    for path in (folder / name for folder in folders):
        if os.path.isfile(path):  # noqa: PTH113 (Path's raises on a name that is too long, as a comment may hold)
            yield path.parent.resolve() / path.name


def _values(options: Sequence[str], flags: tuple[str, ...]) -> Iterator[str]:
    """The values of `flags`, whether spelt -Ix, -I=x or -I x."""
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if flag := next((flag for flag in flags if option.startswith(flag)), None):
            yield option.removeprefix(flag).lstrip("= ") or following
