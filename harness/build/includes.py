"""Follows a user's #include lines, so that editing a header rebuilds its kernels."""

import hashlib
import re
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|(\w))', re.MULTILINE)
_FOLDER_FLAGS = ("--include-path", "-isystem", "-iquote", "-I")
_FILE_FLAGS = ("--pre-include", "-include")


def included_digest(text: str, options: Sequence[str]) -> str:
    """A digest of every file that `text` can include. The toolchain's own headers count with the compiler."""
    folders = [Path(folder) for folder in _values(options, _FOLDER_FLAGS)]
    forced = "".join(f'#include "{name}"\n' for name in _values(options, _FILE_FLAGS))
    contents: dict[Path, bytes] = {}
    pending = [(forced + text, Path.cwd())]
    while pending:
        including, home = pending.pop()
        for quoted, angled, by_macro in _INCLUDE.findall(including):
            if by_macro:  # only the compiler knows which file that is, so no earlier build can be trusted
                return secrets.token_hex()
            for folder in (home, *folders):
                path = (folder / (quoted or angled)).resolve()
                if path not in contents and path.is_file():
                    contents[path] = path.read_bytes()
                    pending.append((contents[path].decode(errors="replace"), path.parent))
    return hashlib.sha256(repr(list(contents.values())).encode()).hexdigest() if contents else ""


def _values(options: Sequence[str], flags: tuple[str, ...]) -> Iterator[str]:
    """The values of `flags`, whether spelt -Ix, -I=x or -I x."""
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if flag := next((flag for flag in flags if option.startswith(flag)), None):
            yield option.removeprefix(flag).lstrip("= ") or following
