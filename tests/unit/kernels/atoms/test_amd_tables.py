"""AMD's atoms against AMD's own tables."""

import json
from collections import Counter

import numpy as np
import pytest

from lanewise.kernels.atoms import AMD, ATOMS
from lanewise.kernels.atoms.amd import F8F6F4, is_representative
from lanewise.kernels.inputs.matrices import Problem, exact
from lanewise.kernels.storage import Stored

TABLES = {"gfx90a": "cdna2", "gfx942": "cdna3", "gfx1100": "rdna3", "gfx1201": "rdna4"}
THEIR_TYPES = {
    **{"f16": "fp16", "bf16": "bf16", "f32": "fp32", "tf32": "xf32", "f64": "fp64", "s32": "int32"},
    **{"e4m3": "fp8", "e5m2": "bf8", "e4m3fnuz": "amd_fp8", "e5m2fnuz": "amd_bf8"},
}


def instruction(atom):
    return atom.hardware.archs[0], atom.instruction.split()[0]


def their_type(atom, type):
    return THEIR_TYPES.get(type.name) or f"{'int' if atom.family == 'mfma' else 'iu'}{type.bits}"


def test_there_are_114_instructions():
    counts = Counter(arch for arch, _ in set(map(instruction, AMD)))
    assert counts == {"gfx90a": 27, "gfx942": 32, "gfx950": 38, "gfx1100": 6, "gfx1201": 11}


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


def test_cdna4_keeps_cdna3s_instructions_and_layouts_but_for_xf32():
    for old in (atom for atom in AMD if atom.hardware.archs == ("gfx942",)):
        new = ATOMS.get(old.name.replace("gfx942", "gfx950"))
        if old.a.name == "tf32":
            assert new is None
        else:
            assert (new.builtin, new.layouts) == (old.builtin, old.layouts)
            assert (new.a.name, new.b.name) == (old.a.name.removesuffix("fnuz"), old.b.name.removesuffix("fnuz"))


# From the CDNA4 guide's tables (7.1.5.1): by M and the elements' bits, the k with which each group of M lanes starts
# each of its equal runs.
CDNA4_RUNS = {
    "dense": {
        (16, 16): [[0], [8], [16], [24]],
        (32, 16): [[0], [8]],
        (16, 8): [[0], [16], [32], [48]],
        (32, 8): [[0], [16]],
    },
    "f8f6f4": {
        (16, 8): [[0, 64], [16, 80], [32, 96], [48, 112]],
        (32, 8): [[0, 32], [16, 48]],
        (16, 6): [[0, 16], [32, 48], [64, 80], [96, 112]],
        (32, 6): [[0, 16], [32, 48]],
        (16, 4): [[0], [32], [64], [96]],
        (32, 4): [[0], [32]],
    },
}


def test_cdna4s_new_layouts_are_its_guides():
    new = [atom for atom in AMD if atom.name.startswith("gfx950") and atom.fragments["a"].registers >= 4]
    assert len(new) == 6 + 2 * 25
    for atom in new:
        a, b, c, d = atom.fragments.values()
        for fragment, line, k in ((a, a.row, a.column), (b, b.column, b.row)):
            starts = np.array(CDNA4_RUNS["f8f6f4" if atom.formats else "dense"][atom.m, fragment.type.bits])
            runs = starts[..., None] + np.arange(atom.k // starts.size)
            assert k.offsets().tolist() == runs.reshape(len(starts), -1).repeat(atom.m, axis=0).tolist(), atom
            assert (np.arange(64) % atom.m == line.offsets().T).all(), atom
            assert fragment.registers == (fragment.type.bits if atom.formats else 4), atom
        assert c.layout == d.layout == ATOMS[f"gfx942.mfma_f32_{atom.m}x{atom.m}x{256 // atom.m}_f16"].layouts[2]


@pytest.mark.parametrize("m", [16, 32])
def test_the_representative_pairs_have_every_format_on_each_side(m):
    pairs = [atom.formats for atom in AMD if atom.formats and atom.m == m and is_representative(atom)]
    assert [sorted(side) for side in zip(*pairs, strict=True)] == [[0, 1, 2, 3, 4]] * 2


@pytest.mark.parametrize("type", F8F6F4, ids=str)
def test_exact_inputs_are_whole_numbers_in_every_format(type):
    atom = ATOMS[f"gfx950.mfma_f32_16x16x128_f8f6f4.{type}.{type}"]
    for x in exact(Problem(np.random.default_rng(0), atom, 64, 64, 2)):
        assert not (x.astype(np.float64) % 1).any()


@pytest.mark.parametrize(("type", "spoiler"), list(zip(F8F6F4, [np.nan, np.nan, 7.5, 28, 6], strict=True)), ids=str)
def test_what_lies_between_lines_would_spoil_a_result(type, spoiler):
    memory = Stored.of(type, 1, 1, "row", gap=1).holding(np.ones((1, 1), type.dtype))
    np.testing.assert_array_equal(memory.astype(np.float64), [[1, spoiler]])
