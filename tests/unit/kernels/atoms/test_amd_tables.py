"""AMD's atoms against AMD's own tables."""

import json
from collections import Counter

import numpy as np
import pytest

from lanewise.kernels.atoms import AMD

TABLES = {"gfx90a": "cdna2", "gfx942": "cdna3", "gfx1100": "rdna3", "gfx1201": "rdna4"}
THEIR_TYPES = {
    **{"f16": "fp16", "bf16": "bf16", "f32": "fp32", "tf32": "xf32", "f64": "fp64", "s32": "int32"},
    **{"e4m3": "fp8", "e5m2": "bf8", "e4m3fnuz": "amd_fp8", "e5m2fnuz": "amd_bf8"},
}


def instruction(atom):
    return atom.hardware.archs[0], atom.instruction.split()[0]


def their_type(atom, type):
    return THEIR_TYPES.get(type.name) or f"{'int' if atom.family == 'mfma' else 'iu'}{type.bits}"


def test_there_are_76_instructions():
    counts = Counter(arch for arch, _ in set(map(instruction, AMD)))
    assert counts == {"gfx90a": 27, "gfx942": 32, "gfx1100": 6, "gfx1201": 11}


@pytest.mark.parametrize("arch", TABLES)
def test_every_element_is_where_amd_says(reference, arch):
    theirs = json.loads((reference / "amd-layouts" / f"{TABLES[arch]}.json").read_text())
    rows = {(row["name"], row["wave"]): row for row in theirs["instructions"]}
    atoms = [atom for atom in AMD if instruction(atom)[0] == arch]
    assert {instruction(atom)[1] for atom in atoms} == {name for name, _ in rows}
    for atom in atoms:
        row = rows[instruction(atom)[1], atom.lanes]
        assert (atom.m, atom.n, atom.k, atom.blocks) == (row["m"], row["n"], row["k"], row["blocks"]), atom
        for ours, operand in zip("abcd", "abdd", strict=True):
            fragment, table = atom.fragments[ours], theirs["tables"][row[operand]]
            assert their_type(atom, fragment.type) == row[f"{operand}_type"], (atom, ours)
            assert fragment.layout.offsets().tolist() == table["lanes"], (atom, ours)
            register, part = divmod(np.arange(fragment.values), fragment.per_register)
            low_bits = register * max(32, fragment.type.bits) + part * fragment.type.bits
            assert low_bits.tolist() == table["slot_bit"], (atom, ours)
