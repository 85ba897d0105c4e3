"""Devices as plain values, and whether two processes or machines had the same ones."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from lanewise.model.capabilities import Capabilities, CompilerInfo

_SAME_CHIP_MAY_VARY = ("model", "driver", "assembler", "compiler")
_UNSTATED = dict.fromkeys(("name", "version", "build", "path", "sha256"), "")


def read_device(described: Mapping[str, Any]) -> Capabilities:
    """The inverse of `describe_device`. Raises ValueError for a missing or malformed key."""
    return msgspec.convert(described, Capabilities)


def read_compiler(described: Mapping[str, Any]) -> CompilerInfo:
    """The inverse of `asdict`. It ignores unknown keys, and raises ValueError for a malformed one."""
    return msgspec.convert(_filled(described), CompilerInfo)


def _filled(compiler: Any) -> Any:
    """With a blank for each part of its identity that it does not state. What is malformed is left for msgspec."""
    if isinstance(compiler, list):
        return list(map(_filled, compiler))
    if isinstance(compiler, Mapping):
        return {**_UNSTATED, **compiler} | {key: _filled(compiler.get(key, [])) for key in ("front_ends", "stages")}
    return compiler


def unlike(one: Mapping[str, Capabilities], other: Mapping[str, Capabilities]) -> Iterator[str]:
    """Why the results of `other`'s devices cannot stand for those of `one`'s."""
    if list(one) != list(other):
        yield f"it has {', '.join(other) or 'no device'}, not {', '.join(one) or 'none'}"
        return
    for name in one:
        wanted, found = _facts(one[name]), _facts(other[name])
        yield from (
            f"its {name} has {key} {found[key]}, not {wanted[key]}" for key in wanted if found[key] != wanted[key]
        )


def variations(one: Mapping[str, Capabilities], other: Mapping[str, Capabilities]) -> Iterator[str]:
    """What may differ between the workers of a run, and is only worth a warning."""
    for name in one:
        for key in ("model", "driver"):
            if (recorded := getattr(one[name], key)) != (found := getattr(other[name], key)):
                yield f"some cases of {name} ran with the {key} {found}, but the results record {recorded}"


def _facts(device: Capabilities) -> dict[str, object]:
    built_by = device.compiler
    compiler = (
        built_by and f"{built_by.name} {built_by.version} ({built_by.sha256[:12]} {built_by.support_sha256[:12]})"
    )
    others = {key: value for key, value in vars(device).items() if key not in _SAME_CHIP_MAY_VARY}
    in_order = {key: sorted(value) for key, value in others.items() if isinstance(value, frozenset)}
    return {"target": device.target, "the compiler": compiler} | others | in_order
