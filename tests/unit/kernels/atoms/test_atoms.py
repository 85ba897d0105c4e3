"""The atom tables, and `lanewise atoms`."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from lanewise.commands import main
from lanewise.kernels.atoms import AMD, ATOMS, DPAS, FMA, MMA, MMA_SP, WGMMA, WGMMA_SP, WMMA
from lanewise.layout import Layout

F16 = ATOMS["mma.m16n8k16.f32.f16.f16"]


def test_the_tables_have_every_dense_form_once():
    assert len(ATOMS) == sum(map(len, (MMA, WMMA, WGMMA, AMD, DPAS, FMA, MMA_SP, WGMMA_SP)))
    assert len({atom.instruction for atom in MMA}) == len(MMA)
    inputs = Counter("fp8" if atom.a.name[0] == "e" else atom.a.name.lstrip("su") for atom in MMA)
    assert inputs == {"f16": 16, "bf16": 2, "tf32": 2, "f64": 16, "fp8": 16, "8": 24, "4": 24, "b1": 6}
    assert len(WGMMA) == 2 * (12 * 32 + 9 * 18)  # A from two places; floating-point and integer types at their Ns


@pytest.mark.parametrize(
    ("name", "operand", "element", "words"),
    [  # read off the ISAs' formulas
        (F16.name, "a", (0, 9, 11), "lane 5, register 3 part 1"),
        (F16.name, "b", (0, 12, 3), "lane 14, register 1 part 0"),
        (F16.name, "d", (0, 15, 6), "lane 31, register 2"),
        ("mma.m16n8k8.f32.tf32.tf32", "a", (0, 1, 6), "lane 6, register 2"),
        ("mma.m16n8k64.s32.s4.s4", "a", (0, 8, 63), "lane 3, register 3 part 7"),
        ("mma.m8n8k4.row.col.f32.f16.f16", "d", (1, 6, 7), "lane 22, register 7"),
        ("wgmma.m64n16k16.f32.f16.f16.rs", "d", (0, 57, 9), "lane 100, register 7"),
        # Bits 30 to 35, 36 to 41 and 186 to 191 of a lane's fp6.
        ("gfx950.mfma_f32_16x16x128_f8f6f4.e2m3.e2m3", "a", (0, 3, 5), "lane 3, register 0 part 5"),
        ("gfx950.mfma_f32_16x16x128_f8f6f4.e2m3.e2m3", "a", (0, 3, 38), "lane 19, register 1 part 0"),
        ("gfx950.mfma_f32_16x16x128_f8f6f4.e2m3.e2m3", "b", (0, 127, 0), "lane 48, register 5 part 4"),
    ],
)
def test_where_an_element_lives(name, operand, element, words):
    assert ATOMS[name].element(operand, *element).endswith(words)


@pytest.mark.parametrize(
    ("of_c", "words"),
    [
        (Layout(((4, 8), (2, 2)), ((2, 8), (1, 32))), "does not distribute its elements evenly"),
        (Layout((16, 8)), "evenly over 32 lanes"),
        (Layout(((4, 8), (2, 2, 2)), ((2, 8), (1, 64, 0))), "gives one element to two lanes"),
        (Layout((32, 4)), "runs from one row or block into the next"),
    ],
)
def test_an_atom_checks_its_own_layouts(of_c, words):
    with pytest.raises(ValueError, match=f"the layout of C .*{words}"):
        replace(F16, layouts=(*F16.layouts[:2], of_c, of_c))


def test_the_command_lists_and_draws(capsys):
    assert main(["atoms", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert Counter(atom["family"] for atom in listed if atom["vendor"] == "nvidia") == {
        "mma": 106,
        "wmma": 32,
        "wgmma": 1092,
        "mma.sp": 88,
        "wgmma.sp": 1056,
    }
    assert main(["atoms", F16.name]) == 0
    row_9 = next(line for line in capsys.readouterr().out.splitlines() if line.startswith(" 9"))
    assert row_9.split()[1 + 11] == "5:3.1"
    assert main(["atoms", "wmma.m16n16k8.f32.tf32.tf32"]) == 0
    assert "unspecified" in capsys.readouterr().out
    assert main(["atoms", "gfx908"]) == 4
    assert len(capsys.readouterr().err) < 300
    assert main(["atoms", "mma.m16n8k16.f32.f16.f17"]) == 4
    assert f"did you mean '{F16.name}'" in capsys.readouterr().err
