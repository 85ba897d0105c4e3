"""AMD's atoms against AMD's own tables, and against the host devices' imitation of their builtins."""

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


@pytest.mark.parametrize(
    ("device", "name"), [("host:64", "gfx942.mfma_f32_16x16x16_f16"), ("host:32", "gfx1201.wmma_f32_16x16x16_f16")]
)
def test_a_wrong_layout_of_any_operand_fails_on_the_host(project, need, device, name):
    need(device)
    project.write(
        "test_corrupted.py",
        f"""
        from dataclasses import replace
        import pytest
        from lanewise.kernels import mma
        from lanewise.kernels.atoms import ATOMS
        from lanewise.layout import Layout

        def scrambled(layout):
            '''Lane 4 i + j takes the place of lane 4 j + i, so every element is still dealt once.'''
            (shape, values), (stride, steps) = layout.shape, layout.stride
            return Layout(((4, 4, *shape[1:]), values), ((4 * stride[0], stride[0], *stride[1:]), steps))

        @pytest.mark.parametrize("corrupted", ["none", "a", "b", "c", "d"])
        def test_atom(device, rng, corrupted):
            atom = ATOMS["{name}"]
            layouts = [scrambled(x) if n == corrupted else x for n, x in zip("abcd", atom.layouts)]
            atom = replace(atom, name=corrupted, layouts=tuple(layouts))
            mma.check_atom(device, rng, mma.FromRegisters(atom), "exact", 512)
        """,
    )
    cases = project.run("test_corrupted.py", "--device", device).cases
    intact = cases.pop("test_atom[none]")
    assert (intact["status"], intact["execution"]) == ("pass", "emulated")
    assert [(case["status"], case["kind"]) for case in cases.values()] == [("fail", "mismatch")] * 4


def test_the_host_refuses_what_it_cannot_imitate_or_amd_leaves_undefined(project, need):
    need("host:32", "host:64")
    project.write(
        "test_refused.py",
        """
        import numpy as np
        from lanewise import Kernel, Out

        def kernel(lanes, call):
            return Kernel("k", sub_group_size=lanes, hip=f'''
                typedef float Floats __attribute__((vector_size(16)));
                typedef int Two __attribute__((vector_size(8)));
                typedef int Eight __attribute__((vector_size(32)));
                extern "C" __global__ void k(int* y) {{ int t = threadIdx.x; y[t] = __builtin_amdgcn_{call}[0]; }}''')

        def test_broadcast(device):
            device.launch(kernel(64, "mfma_f32_16x16x4f32(1.f, 1.f, Floats{}, 0, 0, 1)"), Out(64, np.int32), threads=64)

        def test_unequal_halves(device):
            call = "wmma_i32_16x16x16_iu4_w32(true, Two{t}, true, Two{}, Eight{}, false)"
            device.launch(kernel(32, call), Out(32, np.int32), threads=32)
        """,
    )
    run = project.run("test_refused.py", "--device", "host")
    details = " ".join(line["detail"] for line in run.lines if line.get("status") == "fail")
    assert "only with CBSZ, ABID and BLGP all 0" in details
    assert "needs the same A and B in lanes" in details
