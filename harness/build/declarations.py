"""Finds every name that a user's kernel text declares at file scope, so that the text can share a module.

This is no parser. It knows a few plain forms, and refuses a text that has anything else.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from operator import add
from typing import NamedTuple

LITERAL = "@"  # in place of each string and character
WORD = re.compile(r"(\w+)")
_LONGEST_OUTLINE = 400  # of one declaration, so that the patterns below stay quick
_LONGEST = 16_000  # characters. In a longer text, the compiler's start is a small part of its time.
# The compilers' own, which hold no state that kernels could share.
_HEADERS = (
    r"(?:cuda|hip/hip)_(?:fp16|bf16|fp8|runtime)\.h|(?:cooperative_groups|mma)\.h"
    r"|c?(?:stdint|stddef|stdio|math|float|limits)(?:\.h)?"
)

# Raw strings, trigraphs, and line ends that compilers read differently. Pragmas may outlast the text.
_UNREADABLE = re.compile(r'R"(?<![A-KM-TV-Z]R")|\?\?[-=/!<>()\']|\r|\\\s|_Pragma(?!\("unroll[ \d]*"\))')
_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL)
# An open comment or quote, a character outside ASCII, a digraph, a separator of digits, or the launch of a kernel.
_STRAY = re.compile(r"""[^\t\n !#%&(-\[\]^_a-~]|/\*|<[%:]|[%:]>|%:|<<<|@(?<=\d@)""")
# Their values depend on the place or name of a function, or they declare names that the forms below do not show.
_REFUSED_WORDS = frozenset(
    WORD.findall(
        "__LINE__ __COUNTER__ __func__ __FUNCTION__ __PRETTY_FUNCTION__ __builtin_LINE __builtin_COLUMN "
        "__builtin_FUNCTION __VA_ARGS__ typeid enum friend virtual main"
    )
)

_DIRECTIVE = re.compile(r"\n[ \t]*#[ \t]*([^\n]*)")
_DEFINE = re.compile(r"(?:define|undef)\s+(?!__)(\w+)(?:\([\w\s,]*\))?([^#]*)")
_FOR_WHOLE_MODULE = re.compile(rf"include\s*<(?:{_HEADERS})>\s*|pragma\s+OPENCL\s+EXTENSION.*")
_LOCAL = re.compile(r"pragma\s+unroll\b.*|error\b.*")
# Conditionals must nest with brackets, so they are read as a kind of bracket.
_IF, _END = "\x01", "\x02"
_CONDITIONALS = {"if": _IF, "ifdef": _IF, "ifndef": _IF, "elif": _END + _IF, "else": _END + _IF, "endif": _END}
_UNROLL = "`"  # which no form allows at file scope
_CLOSING = {"(": ")", "[": "]", "{": "}", _IF: _END}
_BRACKET = re.compile(r"[][(){}\x01\x02]")

_AFTER_DECLARATION = re.compile(r"(?<=;)|(?<=\)\{\})")
_DECLARE_NOTHING = ("", ";", "static_assert();")
_TYPE = r"(?:[\w\s*&@]|::|\(\)|<[\w\s:,*]*>)*?"
_NAME = r"\b(?!__)(?P<name>\w+)\s*"
_TEMPLATE = r"(?:template\s*<[\w\s:,=]+>\s*)?"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf"{_TEMPLATE}{_TYPE}{_NAME}\(\)\{{\}}",
        rf"typedef\s(?:\s*(?:struct|union)[\w\s()]*\{{\}})?{_TYPE}{_NAME}(?:\[\]\s*|__attribute__\s*\(\)\s*)*;",
        rf"(?:using|namespace)\s+{_NAME}=[^;{{}}\x01\x02]*;",
        rf"(?:static\s+)?(?:constexpr|const|constant|__constant)\s{_TYPE}{_NAME}=[^;,{{}}\x01\x02]*;",
        rf"{_TEMPLATE}(?:struct|union)\s+(?:\w+\s*\(\)\s*)?{_NAME}\{{\}}\s*;",
        rf"extern\s+__shared__\s{_TYPE}{_NAME}\[\]\s*;",
    )
)
# These have file scope even where they stand in a function.
_TAG = re.compile(r"(?:struct|union|class)\s+(?!__|alignas\b)(\w+)")
_DYNAMIC_SHARED = re.compile(r"extern\s+__shared__\s([^;\[]{1,200}?)\b(\w+)\s*\[")
_ALIGNMENT = re.compile(r"align\w*\s*\(([^)]*)")
# A kernel that calls through a pointer gets the registers of every function in its module whose address is taken.
_FUNCTION_POINTER = re.compile(r"\(\s*\*[\w\s\[\]]*\)\s*\(")
_NOT_CALLED = re.compile(r"\b(\w+)\b(?!\s*[(<])")
_EXTERN = re.compile(r"extern\b(?!\s*@)")
# A word in one of these places is not the text's own, and must keep its spelling.
_MEMBER = re.compile(r"(?:\.|->|::)\s*(\w+)")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\(.*?\)\)|\[\[.*?\]\]", re.DOTALL)
_OF_DIRECTIVES = frozenset(WORD.findall("define undef ifdef ifndef elif endif defined pragma unroll error"))


class _Refused(Exception):
    pass


@dataclass(frozen=True)
class Declarations:
    """A text without its comments, and what it leaves behind for any text that follows it."""

    header: str  # its first directives, if they include a file or enable an extension
    code: tuple[str, ...]  # the rest in pieces, with LITERAL for each of the literals
    literals: tuple[str, ...]
    macros: tuple[str, ...]  # that the code defines or undefines
    names: frozenset[str]  # that it declares
    dynamic_shared: tuple[str, ...]  # the types of its `extern __shared__` arrays, and any alignments
    size: int  # in characters, without the directives

    @property
    def words(self) -> frozenset[str]:
        """All that the code mentions."""
        return frozenset[str]().union(*map(_words, self.code))


class _Lines(NamedTuple):
    code: str
    literals: tuple[str, ...]
    directives: tuple[str, ...]
    between: tuple[str, ...]  # the code before, between and after them
    tags: list[str]
    foreign: set[str]  # words that must keep their spelling


class _Directives(NamedTuple):
    marks: tuple[str, ...]  # what stands for each among the brackets
    in_header: int  # how many of them
    macros: tuple[str, ...]
    not_plain: frozenset[str]  # macros that could end a declaration, or begin another
    with_extern: frozenset[str]  # macros that could declare such an array
    foreign: frozenset[str]


@lru_cache(maxsize=4096)
def declarations_of(text: str) -> Declarations | None:
    """None unless every declaration at file scope has a known form."""
    try:
        return _read(text)
    except _Refused:
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _Refused


def _read(text: str) -> Declarations:
    _require(len(text) <= _LONGEST)
    text = "\n" + text.replace("\r\n", "\n").replace("\\\n", "") + "\n"
    # The kernels of a family mostly start with the same macros, and that part is then read once.
    middle = text.index("\n", text.rfind("#define") + 1)
    start, end = _lexed(text[:middle]), _lexed(text[middle:])
    directives = _read_directives(listed := start.directives + end.directives)
    between = (*start.between[:-1], start.between[-1] + end.between[0], *end.between[1:])
    header, code = "", (start.code, end.code)
    if count := directives.in_header:
        _require(not "".join(between[:count]).strip())
        header = "".join(f"#{line}\n" for line in listed[:count])
        left = count - len(start.directives)
        code = (
            ("", _DIRECTIVE.sub("", end.code, left)) if left > 0 else (_DIRECTIVE.sub("", start.code, count), end.code)
        )
    plain = "".join(map(add, between, (*directives.marks, "")))
    outline, in_parentheses = _outline(plain)
    _require(not re.search("[;{}]", in_parentheses) and "#" not in plain)
    _require(directives.not_plain.isdisjoint(WORD.findall(f"{outline} {in_parentheses}")))

    _require(not any(macro in plain for macro in directives.with_extern) and not _FUNCTION_POINTER.search(plain))
    arrays = _DYNAMIC_SHARED.findall(plain)
    alignments = _ALIGNMENT.findall(start.code + end.code) if arrays else []
    _require(len(arrays) == len(_EXTERN.findall(plain)) and all(map(str.isdigit, alignments)))
    declared = _declared(outline)
    if len(functions := [name for name, is_function in declared if is_function]) > 1:
        _require(set(functions).isdisjoint(_NOT_CALLED.findall(start.code + end.code)))
    names = frozenset((*(name for name, _ in declared), *start.tags, *end.tags, *(name for _, name in arrays)))
    _require(all(map(names.isdisjoint, (start.foreign, end.foreign, directives.foreign))))
    literals, dynamic_shared = start.literals + end.literals, (*(type for type, _ in arrays), *alignments)
    return Declarations(header, code, literals, directives.macros, names, dynamic_shared, len(plain))


@lru_cache(maxsize=64)
def _words(code: str) -> frozenset[str]:
    return frozenset(WORD.findall(code))


@lru_cache(maxsize=64)
def _lexed(text: str) -> _Lines:
    _require(not _UNREADABLE.search(text))
    pieces = _COMMENT_OR_LITERAL.split(text)
    literals = tuple(filter(None, pieces[1::2]))
    pieces[1::2] = [LITERAL if literal else " " for literal in pieces[1::2]]
    code = "".join(pieces)
    words, pieces = _words(code), _DIRECTIVE.split(code)
    _require(code.count(LITERAL) == len(literals) and not _STRAY.search(code) and words.isdisjoint(_REFUSED_WORDS))
    foreign = {*_MEMBER.findall(code), *WORD.findall(" ".join(_ATTRIBUTE.findall(code)))}
    return _Lines(code, literals, tuple(pieces[1::2]), tuple(pieces[::2]), _TAG.findall(code), foreign)


@lru_cache(maxsize=64)
def _read_directives(lines: tuple[str, ...]) -> _Directives:
    marks, bodies, own, in_header = [], dict[str, str](), [], 0
    for number, line in enumerate(lines, 1):
        mark = _CONDITIONALS.get(re.split(r"\W", line)[0], "")
        if macro := _DEFINE.fullmatch(line):
            _outline(macro[2])
            bodies[macro[1]] = f"{bodies.get(macro[1], '')} {macro[2]}"
            own.append((number, macro[1]))
        elif _FOR_WHOLE_MODULE.fullmatch(line):
            in_header = number
        elif not mark:
            _require(_LOCAL.fullmatch(line))
            mark = _UNROLL * line.startswith("pragma")
        marks.append(mark)
    while (opened := "".join(marks[:in_header])).count(_IF) != opened.count(_END):
        _require((in_header := in_header + 1) <= len(lines))
    header = " ".join(lines[:in_header])
    _require(LITERAL not in header)
    macros = tuple(dict.fromkeys(name for number, name in own if number > in_header))
    foreign = _OF_DIRECTIVES.union(bodies, WORD.findall(header))
    not_plain = {name for name, body in bodies.items() if re.search("[;{}]", body) or "," in _outline(body)[0]}
    with_extern = {name for name, body in bodies.items() if _EXTERN.search(body)}
    return _Directives(tuple(marks), in_header, macros, _users(not_plain, bodies), _users(with_extern, bodies), foreign)


def _users(macros: set[str], bodies: dict[str, str]) -> frozenset[str]:
    """These, and all the macros that expand to them."""
    words = {name: set(WORD.findall(body)) for name, body in bodies.items()}
    while more := {name for name in bodies.keys() - macros if words[name] & macros}:
        macros = macros | more
    return frozenset(macros)


def _outline(code: str) -> tuple[str, str]:
    """What stands at file scope, with its brackets emptied; and what was in its parentheses and square brackets."""
    outside, inside, start = [], [], 0
    opened: list[str] = []
    around = 0  # how many of those leave what is in them at file scope
    for found in _BRACKET.finditer(code):
        bracket, at = found[0], found.start()
        if bracket in _CLOSING:
            if len(opened) == around:
                before, linkage = re.subn(r"\bextern\s*@\s*\Z", "", code[start:at]) if bracket == "{" else (None, 0)
                outside.append(f"{before}{_IF}" if linkage else code[start : at + 1])
                start, around = at + 1, around + (linkage or bracket == _IF)
            opened.append(bracket)
            continue
        _require(opened and _CLOSING[opened.pop()] == bracket)
        if len(opened) < around:
            outside.append(code[start:at] + _END)
            start, around = at + 1, around - 1
        elif len(opened) == around:
            inside += [code[start:at]] * (bracket != "}")
            start = at
    _require(not opened)
    return "".join([*outside, code[start:]]), " ".join(inside)


def _declared(outline: str) -> list[tuple[str, bool]]:
    """Each name, and whether it is a function's."""
    split = _AFTER_DECLARATION.split(" ".join(outline.split()).replace(") {", "){"))
    declarations = (each.lstrip(f" {_IF}{_END}") for each in split)
    return [(_name_in(each), each.endswith("}")) for each in declarations if each not in _DECLARE_NOTHING]


@lru_cache(maxsize=256)
def _name_in(declaration: str) -> str:
    _require(len(declaration) <= _LONGEST_OUTLINE)
    for form in _FORMS:
        if found := form.fullmatch(declaration):
            return found["name"]
    raise _Refused
