"""From the name that a test gives a kernel to its symbol in a module, and back."""

import ctypes
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache

from lanewise.model import binaries, names
from lanewise.model.stages import PTX
from lanewise.model.triton import TRITON, LaunchNote
from lanewise.support import elf_tables, kernel_symbols

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|^[ \t]*#(?:\\\r?\n|[^\n])*', re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(
    r"\bnamespace\s+(?P<namespace>[\w:]+)\s*\{|(?P<brace>[{}])"
    r"|(?:\btemplate\s*<(?P<template>[^;{}]+?)>[\w\s]*)?\b__global__\b(?P<declarator>[^;{}]*)"
)
_DECLARATOR = re.compile(r"\b(?!__\w+__\b)(\w+)\s*(\(.*\))", re.DOTALL)
_ATTRIBUTE = re.compile(r"\b__\w+__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")


def symbol_of(name: str, dialect: str, module: bytes) -> str | None:
    """None if the name means nothing there. One that needs no translation is returned unchecked."""
    if dialect == TRITON:
        return LaunchNote.of(module).symbol
    if dialect in names.CPP_DIALECTS and names.ALIAS_PREFIX.encode() in module:
        return _aliased(name, module)
    if dialect in (PTX, *binaries.BINARIES) and b"_Z" in module:
        kernels = kernels_in(module) or ()
        found = [name] if name in kernels else [each for each in kernels if _bare(name) in _spellings(each)]
        return found[0] if len(found) == 1 else None
    return name


@lru_cache(maxsize=64)
def kernels_in(module: bytes) -> frozenset[str] | None:
    """Their symbols. None unless the module is for a GPU of NVIDIA or AMD."""
    return frozenset(kernel_symbols.kernel_names(module)) if binaries.format_of(module) else None


def readable(symbols: Collection[str]) -> list[str]:
    """As a test would name these kernels."""
    return _with_needed_parameters([_demangled(symbol) for symbol in symbols])


def declared_in(text: str, *, only_templates: bool) -> list[str]:
    """The kernels that C++ text declares, as far as that is plain without a preprocessor."""
    found = [(name, parameters) for name, parameters in _declarations(text) if "<" in name or not only_templates]
    return _with_needed_parameters(list(dict.fromkeys(found)))


@lru_cache(maxsize=256)
def declares(text: str, name: str) -> bool:
    """Whether the kernel is plainly in `text` itself, and not in a header with only a namesake there."""
    wanted = re.split(r" *[<(]", name.removeprefix("::"))[0]
    return any(each.partition("<")[0] == wanted for each, _ in _declarations(text))


def _aliased(name: str, module: bytes) -> str | None:
    if (alias := names.alias(name)).encode() not in module:  # only others of its batch have one
        return name
    if (form := binaries.format_of(module)) == PTX:
        found = re.search(rf"\b{alias}\s*=\s*(?:generic\()?([\w$]+)".encode(), module)
        return found[1].decode() if found else None
    if form:
        return kernel_symbols.pointees(module).get(alias)
    return alias if elf_tables.machine(module) else name  # the host's compiler exports a kernel under its alias


def _with_needed_parameters(functions: list[tuple[str, str]]) -> list[str]:
    counts = Counter(name for name, _ in functions)
    return [name + parameters * (counts[name] > 1) for name, parameters in functions]


def _spellings(symbol: str) -> tuple[str, str]:
    name, parameters = _demangled(symbol)
    return _bare(name), _bare(name + parameters)


def _bare(name: str) -> str:
    """Without spaces, a leading `::`, or the suffix of an integer."""
    return re.sub(r"\s|^::", "", re.sub(r"\b(\d+)[uUlL]+\b", r"\1", name))


def _demangled(symbol: str) -> tuple[str, str]:
    """The function and its parameters."""
    if not symbol.startswith("_Z"):
        return symbol, ""
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]  # NumPy needs that library too
    demangle.restype = ctypes.c_void_p
    if not (address := demangle(symbol.encode(), None, None, None)):
        return symbol, ""
    text = ctypes.string_at(address).decode().replace("(anonymous namespace)::", "").removeprefix("void ")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    opening = next((at for at, _ in enumerate(text) if text[at] == "(" and _is_closed(text[:at])), len(text))
    return text[:opening], text[opening:]


def _is_closed(text: str) -> bool:
    return text.count("<") == text.count(">")


def _declarations(text: str) -> Iterator[tuple[str, str]]:
    scopes: list[str] = []
    for token in _TOKEN.finditer(_ATTRIBUTE.sub(" ", _NOT_CODE.sub(" ", text))):
        if token["brace"] == "}":
            scopes = scopes[:-1]
        elif token["brace"] or token["namespace"]:
            scopes.append(token["namespace"] or "")
        elif function := _DECLARATOR.search(token["declarator"]):
            template = f"<{' '.join(token['template'].split())}>" if token["template"] else ""
            yield "::".join([*filter(None, scopes), function[1]]) + template, " ".join(function[2].split())
