"""The preprocessor directives of C and C++ source, as distinct from comments and strings that look like them."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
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
_JOINED = re.compile(rf"^(?:.*{_CONTINUED.pattern})+.*", re.MULTILINE)
_GUARD = re.compile(r"(?:ifndef |if !\s*defined\b[\s(]*)(\w+)[\s)]*")
_DIRECTIVE = re.compile(r"^[^\S\n]*(?:#|%:)[^\S\n]*(\w+)(.*)", re.MULTILINE)
_CONSTANTS = {"0": False, "false": False, "1": True}


class Directive(NamedTuple):
    """As `#word rest`."""

    word: str
    rest: str
    line: int = 0


def directives(text: str) -> list[Directive]:
    """All of them, in order, whatever conditions they stand under."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text = _JOINED.sub(lambda lines: _CONTINUED.sub("", lines[0]) + "\n" * lines[0].count("\n"), text)
    text = _TOKEN.sub(_without_prose, text)
    listed, line, counted = [], 1, 0
    for found in _DIRECTIVE.finditer(text):
        line += sum(text.count(end, counted, found.start(1)) for end in "\r\n")
        counted = found.start(1)
        listed.append(Directive(found[1], found[2].replace("\r", "").strip(), line))
    return listed


def _without_prose(token: re.Match[str]) -> str:
    """A line break in a comment or raw string ends no directive, but counts as a line. It is left as a CR."""
    if not (token["comment"] or token["raw"]):
        return token[0]
    return (" " if token["comment"] else '""') + "\r" * token[0].count("\n")


def reachable(listed: Iterable[Directive]) -> Iterator[Directive]:
    """Without those that a constant condition rules out, as `#if 0` does."""
    levels: list[tuple[bool, bool]] = []  # whether this branch can be taken, and whether one so far must be
    for directive in listed:
        word, rest, _ = directive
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


def unconditional(listed: Sequence[Directive], defined: Container[str]) -> Iterator[Directive]:
    """Those that no macro could rule out. An include guard is no condition, unless its macro is already `defined`."""
    levels: list[tuple[bool, bool]] = []  # whether this branch must be taken, and whether one so far can be
    for directive in _unguarded(listed, defined):
        word, rest, _ = directive
        if word.startswith(("if", "el")):
            _, taken = levels.pop() if word.startswith("el") and levels else (False, False)
            value = _CONSTANTS.get(rest.strip("() \t")) if word in ("if", "elif") else word == "else" or None
            levels.append((not taken and value is True, taken or value is not False))
        elif word == "endif":
            del levels[-1:]
        elif all(certain for certain, _ in levels):
            yield directive


def _unguarded(listed: Sequence[Directive], defined: Container[str]) -> Sequence[Directive]:
    """A guard is an #ifndef around the whole file, which defines its own macro."""
    listed = [each for each in listed if each.word not in ("pragma", "line")]
    guard = _GUARD.fullmatch(f"{listed[0].word} {listed[0].rest}") if listed else None
    if not guard or guard[1] in defined:
        return listed
    depth, defines = 1, False
    for word, rest, _ in listed[1:-1]:
        depth += word.startswith("if") - (word == "endif")
        if not depth or (depth == 1 and word.startswith("el")):
            return listed
        defines |= depth == 1 and word == "define" and rest.split()[:1] == [guard[1]]
    return listed[1:-1] if defines else listed


def edit_prose(text: str, edit: Callable[[str], str]) -> str:
    """Applies `edit` to comments, strings and the names of headers, but to no code."""
    return _TOKEN.sub(lambda token: edit(token[0]), text)
