"""Devices as plain values, and whether two processes or machines had the same ones."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from lanewise.model.capabilities import Capabilities, CompilerInfo

_SAME_CHIP_MAY_VARY = ("model", "driver", "assembler", "compiler")


def read_device(described: Mapping[str, Any]) -> Capabilities:
    """The inverse of `describe_device`. Raises TypeError or KeyError if something is lacking."""
    compiler = described.get("compiler")
    nested: dict[str, Any] = {key: frozenset(described[key]) for key in ("types", "features")}
    nested["compiler"] = compiler and read_compiler(compiler)
    return Capabilities(**_fields(Capabilities, described) | nested)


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
                yield f"some cases of {name} ran with the {key} {found}, though the results name {recorded}"


def _facts(device: Capabilities) -> dict[str, object]:
    built_by = device.compiler
    compiler = (
        built_by and f"{built_by.name} {built_by.version} ({built_by.sha256[:12]} {built_by.support_sha256[:12]})"
    )
    others = {key: value for key, value in vars(device).items() if key not in _SAME_CHIP_MAY_VARY}
    in_order = {key: sorted(value) for key, value in others.items() if isinstance(value, frozenset)}
    return {"target": device.target, "the compiler": compiler} | others | in_order


def read_compiler(described: Mapping[str, Any]) -> CompilerInfo:
    """The inverse of `asdict`. Keys that a later release has added are left out."""
    nested: dict[str, Any] = {
        key: tuple(map(read_compiler, described.get(key, ()))) for key in ("front_ends", "stages")
    }
    return CompilerInfo(**_fields(CompilerInfo, described) | nested)


def _fields(record: type, described: Mapping[str, Any]) -> dict[str, Any]:
    known = {field.name: described[field.name] for field in fields(record) if field.name in described}
    return {key: tuple(value) if isinstance(value, list) else value for key, value in known.items()}
