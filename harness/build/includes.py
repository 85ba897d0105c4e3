"""Follows a user's #include lines and imports, so that editing a header rebuilds its kernels."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

from lanewise.python_files import PYTHON_DEVICES, imported_files

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|(\w))', re.MULTILINE)
_FOLDER_FLAGS = ("--include-path", "-isystem", "-iquote", "-I")
_FILE_FLAGS = ("--pre-include", "-include")


def included_digest(dialect: str, text: str, options: Sequence[str], here: Path = Path()) -> str:
    """A digest of every file that `text` can read. The toolchain's own headers count with the compiler."""
    contents = included_files(dialect, text, options, here)
    if contents is None:  # no earlier build can be trusted
        return secrets.token_hex()
    return hashlib.sha256(repr(list(contents.values())).encode()).hexdigest() if contents else ""


def included_files(dialect: str, text: str, options: Sequence[str], here: Path) -> dict[Path, bytes] | None:
    """For a compiler that runs in `here`. None if a macro names one of them, since only the compiler knows which."""
    folders = include_folders(options, here)
    if dialect in PYTHON_DEVICES:
        return imported_files(text, folders)
    forced = "".join(f'#include "{name}"\n' for name in _values(options, _FILE_FLAGS))
    contents: dict[Path, bytes] = {}
    pending = [(forced + text, here)]
    while pending:
        including, home = pending.pop()
        for quoted, angled, by_macro in _INCLUDE.findall(including):
            if by_macro:
                return None
            for folder in (home, *folders):
                path = (folder / (quoted or angled)).resolve()
                if path not in contents and path.is_file():
                    contents[path] = path.read_bytes()
                    pending.append((contents[path].decode(errors="replace"), path.parent))
    return contents


def may_include_own(text: str, options: Sequence[str]) -> bool:
    """Whether it names a file that could be the user's, be it there yet or not."""
    searches = any(_values(options, _FOLDER_FLAGS))
    return any(_values(options, _FILE_FLAGS)) or any(searches or not angled for _, angled, _ in _INCLUDE.findall(text))


def include_folders(options: Sequence[str], here: Path = Path()) -> list[Path]:
    return [(here / folder).resolve() for folder in _values(options, _FOLDER_FLAGS)]


def without_folders(options: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        option
        for before, option in zip(["", *options], options, strict=False)
        if not option.startswith(_FOLDER_FLAGS) and before not in _FOLDER_FLAGS
    )


def _values(options: Sequence[str], flags: tuple[str, ...]) -> Iterator[str]:
    """The values of `flags`, whether spelt -Ix, -I=x or -I x."""
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if flag := next((flag for flag in flags if option.startswith(flag)), None):
            yield option.removeprefix(flag).lstrip("= ") or following
