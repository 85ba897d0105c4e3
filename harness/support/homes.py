"""Takes home folders, and the users' names in them, out of what is sent to others."""

import os
import pwd
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

_OTHERS = "~other"  # a home that is not the user's, where `~` would name the wrong file
_NAME = r"\w(?:[\w.@+-]*\w)?"
# A path starts a word, or follows an option's flag, a colour code or an escaped line break.
_START = r"(?:(?<![\w.~)\]])|(?<=-[ILBFo])|(?<=-isystem)|(?<=-iquote)|(?<=-include)|(?<=[\d\[][mK])|(?<=\\[nt]))"
_END = r"(?![\w@+-]|\.\w)"
_UP = r"(?<![\w./])(?:\.\./)+"
_USUAL = rf"(?:(?:home\d*|Users)/{_NAME}|root{_END})"
_MOUNTED = rf"(?:[\w.-]+/){{1,12}}?(?:homes?\d*|[Uu]sers)/{_NAME}"  # as /nfs/home/NAME


def own_homes() -> list[str]:
    """This user's home folder, as HOME spells it and with its links resolved."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path's raises for a user with no home)
    return _usable([home, os.path.realpath(home)]) if home.startswith("/") else []


class Homes:
    """Writes `~` for a home folder: one that it is told of, or one that looks like it."""

    def __init__(self, own: Iterable[str], *, certain: bool = True) -> None:
        """`own` are the user's. Unless that is `certain`, any other home may be the user's as well."""
        own, account = _usable(own), []
        with suppress(KeyError):  # a container's user may have no entry
            account = _usable([pwd.getpwuid(os.getuid()).pw_dir])
        self._others = _OTHERS if certain else "~"
        others = [*_spellings(account), rf"(?:{_START}/|{_UP}){_USUAL}", *[f"{_START}/{_MOUNTED}"] * (not certain)]
        self._pattern = re.compile(f"(?P<own>{'|'.join(_spellings(own)) or '(?!)'})|{'|'.join(others)}")
        names = [name for home in (*own, *account) for name in _escaped(Path(home).name)]
        self._signs = {"home", "sers/", "/root", *names}

    def may_be_in(self, text: str) -> bool:
        """Far quicker than hiding them, and a report may have a million texts."""
        for sign in self._signs:  # noqa: SIM110 (a generator takes twice as long)
            if sign in text:
                return True
        return False

    def hide(self, text: str) -> str:
        """`text` with `~` for each home."""
        return self._pattern.sub(self._stand_in, text) if self.may_be_in(text) else text

    def hide_within(self, value: Any) -> Any:
        """The same for every text in a value that JSON could hold."""
        if isinstance(value, dict):
            return {key: self.hide_within(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_within(each) for each in value]
        return self.hide(value) if type(value) is str else value

    def hide_in_command(self, command: str) -> str:
        """So that a shell puts the user's home back."""
        try:
            words = shlex.split(command)
        except ValueError:
            return self.hide(command)
        return " ".join(map(self._shell_word, words)) if any(map(self._pattern.search, words)) else self.hide(command)

    def hide_in_binary(self, binary: bytes) -> bytes:
        """Slashes make up the length, so that nothing in the binary moves."""
        return self._binary_pattern.sub(lambda found: b"~".ljust(len(found[0]), b"/"), binary)

    def home_of(self, path: Path) -> Path | None:
        """The home that `path` lies in."""
        found = self._pattern.match(str(path))
        return Path(found[0]) if found and path.is_relative_to(found[0]) else None

    @cached_property
    def _binary_pattern(self) -> re.Pattern[bytes]:
        # Any byte may come before a string there.
        return re.compile(os.fsencode(self._pattern.pattern.replace(_START, f"(?:{_START}|(?=/home/))")))

    def _stand_in(self, found: re.Match[str]) -> str:
        return "~" if found["own"] else self._others

    def _shell_word(self, word: str) -> str:
        """A shell expands `~` only at the start of a word, and only before an unquoted slash."""
        spelt, end = "", 0
        for found in self._pattern.finditer(word):
            spelt += _quoted(word[end : found.start()])
            end = found.end()
            if self._stand_in(found) == _OTHERS:
                spelt += shlex.quote(_OTHERS)
            elif not spelt and word.startswith("/", end):
                spelt, end = "~/", end + 1
            else:
                spelt += '"$HOME"'
        return spelt + _quoted(word[end:]) or "''"


def _usable(homes: Iterable[str]) -> list[str]:
    """The longest first, since one may lie in another. `/` is the start of every path, and no one's home."""
    folders = {os.path.normpath(home) for home in homes if home.startswith("/") and home.strip("/")}
    return sorted(folders, key=lambda folder: (-len(folder), folder))


def _spellings(homes: Iterable[str]) -> Iterator[str]:
    for home in (spelt for each in homes for spelt in _escaped(each)):
        parts = list(map(re.escape, home.split("/")[1:]))
        whole, tails = "/".join(parts), "|".join("/".join(parts[start:]) for start in range(len(parts)))
        # A home of one part, such as /root, is also a common name for a folder further down.
        yield rf"(?:/|(?<![\w./-])){whole}{_END}" if parts[1:] else f"{_START}/{whole}{_END}"
        yield f"{_UP}(?:{tails}){_END}"  # as a relative path reaches it


def _escaped(text: str) -> list[str]:
    """As it is, and as pytest writes it in an id."""
    return list(dict.fromkeys([text, text.encode("unicode_escape").decode()]))


def _quoted(text: str) -> str:
    return shlex.quote(text) if text else ""
