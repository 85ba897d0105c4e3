"""The atoms as `lanewise atoms` shows them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lanewise.kernels.atoms import ATOMS
from lanewise.kernels.atoms.record import Atom, Fragment
from lanewise.model.errors import unknown
from lanewise.results.summary import table


def named(name: str | None) -> Atom | None:
    """The atom with this name, in upper or lower case, if there is one."""
    return ATOMS.get((name or "").lower())


def starting_with(start: str) -> list[Atom]:
    """The atoms whose names begin so. Raises UsageError if there are none."""
    if not (atoms := [atom for name, atom in ATOMS.items() if name.startswith(start.lower())]):
        raise unknown("atom", start, ATOMS)
    return atoms


def described(atom: Atom) -> dict[str, Any]:
    """An atom's shape, types and requirements as plain values, for JSON."""
    plain = ["name", "vendor", "family", "instruction", "m", "n", "k", "blocks", "threads"]
    plain += ["min_arch", "min_ptx", "min_compiler"]
    return {key: getattr(atom, key) for key in plain} | {operand: getattr(atom, operand).name for operand in "abcd"}


def with_layouts(atom: Atom) -> dict[str, Any]:
    """For each lane and each of its values, the element's place in row-major order."""
    fragments = atom.fragments | ({"metadata": atom.metadata} if atom.metadata else {})
    return described(atom) | {"layouts": {name: each.layout.offsets().tolist() for name, each in fragments.items()}}


def listing(atoms: Sequence[Atom]) -> Iterator[str]:
    """The lines of a table with one row for each atom."""
    rows = [(atom.name, atom.vendor, _chips(atom), atom.min_ptx or "") for atom in atoms]
    return table([("name", "vendor", "from", "PTX ISA"), *rows], text_columns=4)


def drawing(atom: Atom) -> Iterator[str]:
    """The lines that show which lane and register hold each element of an atom's matrices."""
    needs = "".join(f", {each}" for each in (_chips(atom), atom.min_ptx and f"PTX ISA {atom.min_ptx}") if each)
    yield f"{atom.name}: {atom.instruction} ({atom.threads} lanes{needs})"
    if not atom.fragments:
        yield "The vendor leaves its layouts unspecified."
        return
    yield "Each element shows lane:register, and then its part of the register, from the low bits up."
    for name in "abcd":
        fragment = atom.fragments.get(name)
        if not fragment:
            yield f"\n{name.upper()} is read from shared memory."
        elif name == "d" and fragment == atom.fragments["c"]:
            yield "\nD has the same layout as C."
        else:
            yield from _grid(name.upper() + ", as stored" * bool(name == "a" and atom.sparsity), fragment)
    if atom.metadata:
        yield from _grid("Each chunk's metadata", atom.metadata, "under selector")


def _chips(atom: Atom) -> str:
    return atom.min_arch or " ".join(atom.hardware.archs)


def _grid(name: str, fragment: Fragment, of_block: str = "of product") -> Iterator[str]:
    blocks, rows, columns = fragment.shape
    cells = np.empty(blocks * rows * columns, object)
    offsets = fragment.layout.offsets()
    for (lane, value), place in reversed(list(np.ndenumerate(offsets))):  # so that the first holder shows
        register, part = fragment.place(value)
        cells[place] = f"{lane}:{register}" + (f".{part}" if fragment.per_register > 1 else "")
    copies = f", each in {offsets.size // cells.size} lanes" if offsets.size > cells.size else ""
    for block, matrix in enumerate(cells.reshape(fragment.shape)):
        yield f"\n{name}{f' {of_block} {block}' * (blocks > 1)}: {rows}x{columns} {fragment.type}{copies}"
        lines = [[str(row), *line] for row, line in enumerate(matrix)]
        yield from table([["", *map(str, range(columns))], *lines], text_columns=0)
