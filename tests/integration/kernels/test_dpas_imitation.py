"""The imitation of the DPAS atoms on the CPU device."""


def test_the_imitation_exposes_a_wrong_layout(project, need):
    need("sycl:cpu")
    project.write(
        "test_layouts.py",
        """
        from dataclasses import replace
        import pytest
        from lanewise.kernels import mma
        from lanewise.kernels.atoms import ATOMS
        from lanewise.layout import Layout

        BYTES, TF32 = ATOMS["dpas.m4n16k32.s32.u8.s8"], ATOMS["dpas.m4n16k8.f32.tf32.tf32"]
        A, B, C, _ = BYTES.layouts
        ROWS_SWAPPED = Layout((16, (2, 2)), (1, (32, 16)))
        VARIANTS = {
            "right": BYTES,
            "a": replace(BYTES, name="a", layouts=(Layout((16, (2, 4)), (1, (16, 32))), B, C, C)),
            "b": replace(BYTES, name="b", layouts=(A, Layout((16, (4, 8)), (1, (128, 16))), C, C)),
            "c": replace(BYTES, name="c", layouts=(A, B, ROWS_SWAPPED, ROWS_SWAPPED)),
            "tf32": replace(TF32, name="t", layouts=(Layout(((8, 2), 2), ((1, 16), 8)), *TF32.layouts[1:])),
        }

        @pytest.mark.parametrize("name", VARIANTS)
        def test(device, rng, name):
            mma.check_atom(device, rng, mma.FromRegisters(VARIANTS[name]), "exact", 128)
        """,
    )
    run = project.run("test_layouts.py", "--device", "sycl:cpu", "--triage", "0")
    outcomes = {name: (case["execution"], case.get("kind")) for name, case in run.cases.items()}
    wrong = {f"test[{name}]": ("emulated", "mismatch") for name in ("a", "b", "c", "tf32")}
    assert outcomes == {"test[right]": ("emulated", None), **wrong}, run.output
