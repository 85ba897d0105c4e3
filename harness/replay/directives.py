"""The preprocessor directives of C and C++ source, as distinct from comments and strings that look like them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

INCLUDING = ("include", "include_next", "import", "embed")

_TOKEN = re.compile(
    r"""
    (?P<comment> //[^\n]* | /\*.*?(?:\*/|\Z) )
    | (?P<raw> \b(?:u8|[uUL])?R"(?P<delimiter>[^\s()\\]{0,16})\(.*?\)(?P=delimiter)" )
    | (?:include|include_next|import|embed)[ \t(]*<[^>\n]*>  # a name in which // starts no comment
    | (?P<number> \b\d(?:'?[\w.])* )  # in which ' starts no character
    | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    """,
    re.VERBOSE | re.DOTALL,
)
_CONTINUED = re.compile(r"\\[ \t]*\n")
_DIRECTIVE = re.compile(r"^[^\S\n]*(?:#|%:)[^\S\n]*(\w+)(.*)", re.MULTILINE)
_CONSTANTS = {"0": False, "false": False, "1": True}


class Directive(NamedTuple):
    """As `#word rest`."""

    word: str
    rest: str


def directives(text: str) -> list[Directive]:
    """All of them, in order, whatever conditions they stand under."""
    text = _CONTINUED.sub("", re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    text = _TOKEN.sub(lambda token: " " if token["comment"] else '""' if token["raw"] else token[0], text)
    return [Directive(word, rest.strip()) for word, rest in _DIRECTIVE.findall(text)]


def reachable(listed: Iterable[Directive]) -> Iterator[Directive]:
    """Without those that a constant condition rules out, as `#if 0` does."""
    levels: list[tuple[bool, bool]] = []  # whether this branch can be taken, and whether one so far must be
    for directive in listed:
        word, rest = directive
        if word.startswith(("if", "el")):
            _, settled = levels.pop() if word.startswith("el") and levels else (True, False)
            value = _CONSTANTS.get(rest.strip("() \t")) if word in ("if", "elif") else None
            if not settled and all(possible for possible, _ in levels):
                yield directive
            levels.append((not settled and value is not False, settled or value is True))
        elif word == "endif":
            del levels[-1:]
        elif all(possible for possible, _ in levels):
            yield directive


def edit_prose(text: str, edit: Callable[[str], str]) -> str:
    """Applies `edit` to comments, strings and the names of headers, but to no code."""
    return _TOKEN.sub(lambda token: edit(token[0]), text)
