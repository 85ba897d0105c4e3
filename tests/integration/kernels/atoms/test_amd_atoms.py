"""AMD's atoms against the host devices' imitation of their builtins."""

import pytest


@pytest.mark.parametrize(
    ("device", "name"),
    [
        ("host:64", "gfx942.mfma_f32_16x16x16_f16"),
        ("host:64", "gfx950.mfma_f32_16x16x128_f8f6f4.e2m3.e4m3"),
        ("host:32", "gfx1201.wmma_f32_16x16x16_f16"),
    ],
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
