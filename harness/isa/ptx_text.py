"""Finds the instruction families in each kernel of a PTX module."""

import re

from lanewise.isa.ptx import family_of

_NAME = r"[A-Za-z_$%][\w$]*+"
# Comments, strings, and the directives that end without a semicolon or may stand before a function's body.
_IGNORED = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|\.loc\s[^\n]*|\.pragma\s[^;]*;', re.DOTALL)
_PARENTHESES = r"\((?:[^()]++|\([^()]*+\))*+\)\s*+"
_DEFINITION = re.compile(rf"\.(entry|func)\b\s*+(?:(?:\.attribute\s*+)?{_PARENTHESES})*+({_NAME})[^;{{]*+\{{")
_BRACE = re.compile(r"[{}]")
# What opens a statement, after any braces of blocks, labels and predicate.
_OPCODE = re.compile(rf";(?:[\s{{}}]++|{_NAME}\s*+:(?!:)|@\s*+!?\s*+{_NAME})*+([a-z][\w.:]*+)")
# A variable with an initial value, which may be a table of functions, or another name for a function.
_INITIALISED = re.compile(rf"\s({_NAME})\s*+(?:\[\d*+\]\s*+)*+=([^;]*+)|\.alias\s++({_NAME})\s*+,([^;]*+)")
_NAMES = re.compile(rf"(?<![\w$%.]){_NAME}")


def families_by_entry(ptx: str) -> dict[str, frozenset[str]]:
    """For each `.entry`, the families in its body and in every function that it can reach."""
    text = _IGNORED.sub(" ", ptx)
    entries, bodies, outside, end = [], {}, [], 0
    while found := _DEFINITION.search(text, end):
        outside.append(text[end : found.start()])
        end = _closing_brace(text, found.end())
        bodies[found[2]] = text[found.end() : end]
        if found[1] == "entry":
            entries.append(found[2])
    own = {name: _families(body) for name, body in bodies.items()}
    functions = bodies.keys() - entries
    if not functions:
        return own
    tables = {a or b: c or d for a, c, b, d in _INITIALISED.findall(";".join([*outside, text[end:]]))}
    reachable = functions | tables.keys()
    named = {name: reachable.intersection(_NAMES.findall(body)) for name, body in (tables | bodies).items()}
    return {entry: frozenset().union(*(own.get(name, ()) for name in _reached(entry, named))) for entry in entries}


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return len(text)


def _families(body: str) -> frozenset[str]:
    return frozenset(filter(None, map(family_of, set(_OPCODE.findall(";" + body)))))


def _reached(start: str, named: dict[str, set[str]]) -> set[str]:
    seen, waiting = {start}, [start]
    while waiting:
        new = named[waiting.pop()] - seen
        seen |= new
        waiting += new
    return seen
