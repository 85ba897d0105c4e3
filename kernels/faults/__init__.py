"""The faults that `lanewise selftest` plants: a file for each suite. CONTRIBUTING.md has their format."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from lanewise.kernels.faults.fault import Edit, Fault
from lanewise.model.errors import Kind
from lanewise.model.kernel import C_DIALECTS

_SUITES = ("warp", "mma", "gemm", "layout", "tile", "memory", "cluster", "composed", "instructions", "library")


def catalogue() -> list[Fault]:
    """Every fault, suite by suite."""
    return [fault for suite in _SUITES for fault in _read(suite)]


def _read(suite: str) -> Iterator[Fault]:
    document = tomllib.loads(files(__name__).joinpath(f"{suite}.toml").read_text(encoding="utf-8"))
    for site in document["site"]:
        case = f"{suite}/{site['case']}"
        cases = (
            [case.replace("$atom", atom) for atom in document["atoms"][site["atoms"]]] if "atoms" in site else [case]
        )
        yield from (_fault(name, tuple(cases), **row) for name, row in site["faults"].items())


def _fault(
    name: str,
    cases: tuple[str, ...],
    *,
    does: str,
    find: str,
    put: str,
    dialects: tuple[str, ...] = C_DIALECTS,
    caught_as: tuple[str, ...] = (Kind.MISMATCH,),
    archs: tuple[str, ...] = (),
    **by_dialect: Any,
) -> Fault:
    edits = {dialect: Edit(**{"find": find, "put": put} | by_dialect.pop(dialect, {})) for dialect in dialects}
    if by_dialect:
        raise ValueError(f"the fault {name} has the unknown keys {', '.join(by_dialect)}")
    return Fault(name, does, cases, edits, tuple(map(Kind, caught_as)), tuple(archs))
