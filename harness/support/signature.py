"""Checks a launch's arguments against the kernel's declaration, as far as its text or its binary makes that plain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lanewise.model.binding import Address, Record, Value
from lanewise.model.errors import Failure, Kind
from lanewise.model.interface import Launch, TensorMap, as_bytes

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_QUALIFIER = re.compile(r"(__)?(const|volatile|restrict|global|constant|private)(__)?", re.IGNORECASE)
_MACRO = re.compile(r"#\s*define\s+(\w+)")
_PARAMETER_LIST = re.compile(r"\s*\(([^()]*)\)\s*\{")
_IN_NAME = re.compile(r"\w")
_SPELLINGS = {
    "i1": "signed char|char|int8_t",
    "u1": "unsigned char|uchar|uint8_t",
    "i2": "short|int16_t",
    "u2": "unsigned short|ushort|uint16_t",
    "i4": "int|int32_t",
    "u4": "unsigned|unsigned int|uint|uint32_t",
    "i8": "long|long long|int64_t",
    "u8": "unsigned long|unsigned long long|ulong|uint64_t",
    "f2": "half|__half",
    "f4": "float",
    "f8": "double",
}
_DTYPES = {name: np.dtype(code) for code, names in _SPELLINGS.items() for name in names.split("|")}


@dataclass(frozen=True)
class Parameter:
    """What a kernel's text declares about one of its arguments."""

    text: str
    pointer: bool
    dtype: np.dtype[Any] | None  # None for a type of the user's own, which may even hide a pointer
    local: bool  # OpenCL's dynamic shared memory, which the driver passes


def check_signature(entry: str, text: str, arguments: Sequence[Value], shared_bytes: int) -> None:
    """Raises Failure if the arguments plainly do not fit the parameters of `entry` in `text`."""
    declared = _parameters(entry, text)
    if declared is None:
        return
    if any(parameter.local for parameter in (declared[:-1] if shared_bytes else declared)):
        raise Failure(
            Kind.LAUNCH, f"{entry} may have one `local` parameter, as its last, and shared_bytes= must size it"
        )
    parameters = [parameter for parameter in declared if not parameter.local]
    if len(parameters) != len(arguments):
        raise wrong_count(entry, len(parameters), len(arguments))
    for position, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True), 1):
        if not isinstance(argument, TensorMap) and not _fits(parameter, argument):
            given = _described(argument)
            raise Failure(Kind.LAUNCH, f"argument {position} of {entry} is `{parameter.text}`, but got {given}")


def check_sizes(launch: Launch, declared: Sequence[int]) -> None:
    """Raises Failure unless the arguments have the sizes that the binary's table of parameters gives."""
    if len(declared) != len(launch.arguments):
        raise wrong_count(launch.entry, len(declared), len(launch.arguments))
    for position, (size, argument) in enumerate(zip(declared, launch.arguments, strict=True), 1):
        if size != (given := len(as_bytes(argument))):
            raise Failure(Kind.LAUNCH, f"argument {position} of {launch.entry} takes {size} bytes, but got {given}")


def wrong_count(entry: str, declared: int, given: int) -> Failure:
    """The failure for a launch with too many or too few arguments."""
    return Failure(Kind.LAUNCH, f"{entry} takes {declared} arguments, but got {given}")


def _described(argument: np.generic | Address | Record | None) -> str:
    if argument is None or isinstance(argument, Record):
        return "a null pointer" if argument is None else "a Struct"
    return f"{'a scalar' if isinstance(argument, np.generic) else 'a buffer'} of {argument.dtype}"


def _fits(parameter: Parameter, argument: np.generic | Address | Record | None) -> bool:
    declared = parameter.dtype
    if isinstance(argument, Record) or isinstance(argument, np.generic) == parameter.pointer:
        return declared is None and not parameter.pointer
    if argument is None:
        return True
    given = argument.dtype
    if declared is None or declared == given or given.fields:
        return True
    if declared.kind == "f":
        return False
    if given.kind in "iub" and given.itemsize == declared.itemsize:
        return True
    # Bytes can carry anything, and unsigned words carry packed or reinterpreted values.
    if parameter.pointer:
        return declared.itemsize == 1 or (declared.kind == "u" and given.itemsize <= declared.itemsize)
    return declared.kind == "u" and given.itemsize == declared.itemsize


@lru_cache(maxsize=256)
def _parameters(entry: str, text: str) -> tuple[Parameter, ...] | None:
    """The parameters, or None if it takes a preprocessor to tell."""
    text = _COMMENT.sub(" ", text)
    declarations = _declarations(entry, text)
    return _parse(declarations[0], frozenset(_MACRO.findall(text))) if len(declarations) == 1 else None


@lru_cache(maxsize=256)  # the kernels of a family differ, but hardly in this
def _parse(listed: str, macros: frozenset[str]) -> tuple[Parameter, ...] | None:
    if re.search(r"[#<=\[.]", listed):
        return None
    if listed.strip() in ("", "void"):
        return ()
    parameters = []
    for declaration in listed.split(","):
        words = [word for word in re.findall(r"\w+", declaration) if not _QUALIFIER.fullmatch(word)]
        if len(words) < 2 or macros.intersection(words):
            return None
        dtype = _DTYPES.get(" ".join(words[:-1])) if declaration.count("*") < 2 else None
        local = not {"local", "__local"}.isdisjoint(words[:-1])
        parameters.append(Parameter(" ".join(declaration.split()), "*" in declaration, dtype, local))
    return tuple(parameters)


def _declarations(entry: str, text: str) -> list[str]:
    """Not by a pattern that holds the name: compiling one for each kernel takes longer than launching it."""
    found, at = [], -1
    while (at := text.find(entry, at + 1)) >= 0:
        if not _IN_NAME.match(text[at - 1 : at]) and (listed := _PARAMETER_LIST.match(text, at + len(entry))):
            found.append(listed[1])
    return found
