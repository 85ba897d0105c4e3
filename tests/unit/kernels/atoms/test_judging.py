"""The checks of a matrix product can fail: each planted fault is caught, and as the right kind."""

import numpy as np
import pytest

from lanewise.kernels import mma
from lanewise.kernels.atoms import ATOMS, MMA, WGMMA, WMMA
from lanewise.kernels.atoms.models import predict, predict_chain
from lanewise.kernels.inputs.matrices import EXACT_KINDS, KINDS, Problem, suits
from lanewise.kernels.judge import exact_result, judge, judge_gemm
from lanewise.model.errors import Failure, Kind
from lanewise.oracles.gemm import Epilogue

F16 = ATOMS["mma.m16n8k16.f32.f16.f16"]
FLOATS = [
    "mma.m16n8k16.f16.f16.f16",
    F16.name,
    "mma.m16n8k8.f32.tf32.tf32",
    "mma.m16n8k32.f32.e4m3.e5m2",
    "mma.m8n8k4.f64.f64.f64",
]
INTEGERS = ["mma.m16n8k32.s32.s8.u8.satfinite", "mma.m16n8k64.s32.s4.s4", "mma.m16n8k256.s32.b1.b1.and"]


def operands(rng, atom, kind):
    return mma.FromRegisters(atom).operands(rng, kind, 512)


def right(atom, kind, a, b, c):
    return exact_result(atom, a, b, c) if kind in EXACT_KINDS else predict(atom, "sm_90", a, b, c)[0]


def scaled(atom, kind, a, b, c):
    product = right(atom, kind, a, b, np.zeros_like(c)).astype(np.float64)
    return (0.85 * product + c).astype(c.dtype)


def dropped_k(atom, kind, a, b, c):
    return right(atom, kind, np.where(np.arange(atom.k) == atom.k - 1, a.dtype.type(0), a), b, c)


def swapped_registers(atom, kind, a, b, c):
    """The first two of A, or else of D."""
    name = "a" if atom.fragments["a"].registers > 1 else "d"
    fragment = atom.fragments[name]
    first, second = (
        fragment.layout.offsets()[:, fragment.per_register * r :][:, : fragment.per_register] for r in (0, 1)
    )
    matrix = a if name == "a" else right(atom, kind, a, b, c)
    flat = matrix.reshape(len(matrix), -1).copy()
    flat[:, first], flat[:, second] = flat[:, second], flat[:, first]
    return right(atom, kind, flat.reshape(a.shape), b, c) if name == "a" else flat.reshape(c.shape)


def ignored_c(atom, kind, a, b, c):
    return right(atom, kind, a, b, np.zeros_like(c))


@pytest.mark.parametrize("fault", [scaled, dropped_k, swapped_registers, ignored_c])
@pytest.mark.parametrize(
    ("name", "kind"), [*((name, "exact") for name in FLOATS + INTEGERS), *((name, "ordinary") for name in FLOATS)]
)
def test_a_wrong_product_is_a_mismatch_even_with_no_model(rng, name, kind, fault):
    atom = ATOMS[name]
    given = operands(rng, atom, kind)
    judge(atom, "sm_120", kind, given, right(atom, kind, *given))
    with pytest.raises(Failure) as caught:
        judge(atom, "sm_120", kind, given, fault(atom, kind, *given))
    assert caught.value.kind is Kind.MISMATCH


@pytest.mark.parametrize("name", FLOATS)
@pytest.mark.parametrize(("kind", "verdict"), [("ordinary", Kind.DRIFT), ("exact", Kind.MISMATCH)])
def test_one_flipped_last_bit(rng, name, kind, verdict):
    atom = ATOMS[name]
    given = operands(rng, atom, kind)
    d = right(atom, kind, *given)
    d.view(f"u{d.itemsize}")[1, 0, 5, 3:4] ^= 1
    with pytest.raises(
        Failure, match=r"1 of 512 .*\n.* D row 5, column 3 in lane 21, register [01].*, 1 ULPs off"
    ) as caught:
        judge(atom, "sm_90", kind, given, d)
    assert caught.value.kind is verdict


@pytest.mark.parametrize("rounding", ["rz", "rm", "rp"])
def test_a_lost_rounding_mode_is_a_mismatch_on_any_chip(rng, rounding):
    nearest, directed = ATOMS["mma.m8n8k4.f64.f64.f64"], ATOMS[f"mma.m8n8k4.f64.f64.f64.{rounding}"]
    given = operands(rng, directed, "one_product")
    with pytest.raises(Failure) as caught:
        judge(directed, "sm_120", "one_product", given, right(nearest, "one_product", *given))
    assert caught.value.kind is Kind.MISMATCH


def test_one_hot_operands_name_the_misplaced_element(rng):
    a, b, c = operands(rng, F16, "one_hot")
    misread = a.copy()
    misread[..., 9, 11] = 0
    with pytest.raises(Failure, match="from A row 9, column 11 in lane 5, register 3 part 1 and B row 11"):
        judge(F16, "sm_90", "one_hot", (a, b, c), exact_result(F16, misread, b, c))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in EXACT_KINDS])
@pytest.mark.filterwarnings("error")
def test_every_model_stays_inside_the_bound(rng, kind):
    """Or else hardware that does just what is known of it would be blamed."""
    atoms = {
        (atom.family, atom.k, atom.a, atom.c, atom.d): atom for atom in (*WGMMA[::-1], *WMMA, *MMA) if suits(kind, atom)
    }
    judged = 0
    for atom in atoms.values():
        given = KINDS[kind](Problem(rng, atom, atom.m, atom.n, atom.k, (2, atom.blocks)))
        for chip in ("sm_70", "sm_89", "sm_90", "sm_100"):
            if model := predict(atom, chip, *given):
                judge(atom, chip, kind, given, model[0])
                judged += 1
    assert judged >= len(atoms)


@pytest.mark.parametrize(
    ("kind", "shows"),
    [
        ("huge", lambda d: np.isinf(d).any() and np.isfinite(d).any()),
        ("tiny", lambda d: ((d != 0) & (np.abs(d) < np.finfo(d.dtype).smallest_normal)).any()),
        ("non_finite", lambda d: np.isnan(d).any() and np.isinf(d).any() and np.isfinite(d).any()),
        ("zeros", lambda d: (d == 0).any()),
        ("cancelling", lambda d: np.median(np.abs(d)) < 5e-2 and d.any()),
    ],
)
@pytest.mark.parametrize("name", ["mma.m16n8k16.f16.f16.f16", "mma.m16n8k16.f32.bf16.bf16"])
def test_inputs_reach_what_they_are_named_for(rng, name, kind, shows):
    assert shows(right(ATOMS[name], kind, *operands(rng, ATOMS[name], kind)))


@pytest.mark.parametrize("name", [INTEGERS[0], "mma.m8n8k32.s32.s4.s4.satfinite"])
def test_limits_tell_saturating_from_wrapping(rng, name):
    saturating, wrapping = ATOMS[name], ATOMS[name.removesuffix(".satfinite")]
    given = operands(rng, saturating, "at_the_limits")
    d = exact_result(saturating, *given)
    assert set(saturating.d.limits) <= set(d[d != exact_result(wrapping, *given)].tolist())


@pytest.mark.parametrize(("name", "verdict"), [(F16.name, Kind.DRIFT), ("fma.m8n4k1.f32.f32.f32", Kind.MISMATCH)])
def test_a_gemm_that_adds_in_another_order_shows(rng, name, verdict):
    atom, epilogue = ATOMS[name], Epilogue(2, -3, on_store=True)
    a, b, c = KINDS["ordinary"](Problem(rng, atom, 20, 20, 50))
    judge_gemm(atom, "sm_90", "ordinary", (a, b, c), epilogue, epilogue.apply(predict_chain(atom, "sm_90", a, b)[0], c))
    backwards = epilogue.apply(predict_chain(atom, "sm_90", a[:, ::-1], b[::-1])[0], c)
    with pytest.raises(Failure) as caught:
        judge_gemm(atom, "sm_90", "ordinary", (a, b, c), epilogue, backwards)
    assert caught.value.kind is verdict


@pytest.mark.parametrize(
    ("chip", "fault", "kind"),
    [("gfx1100", "an ulp", Kind.DRIFT), ("gfx1100", "a term", Kind.MISMATCH), ("32", "an ulp", Kind.MISMATCH)],
)
def test_a_near_miss_of_an_exact_sum_is_drift_only_on_rdna3(rng, chip, fault, kind):
    atom = ATOMS["gfx1100.wmma_f32_16x16x16_f16"]
    a, b, c = operands(rng, atom, "exact")
    d = (predict(atom, chip, a, b, c) or [exact_result(atom, a, b, c)])[0]
    judge(atom, chip, "exact", (a, b, c), d)
    wrong = np.nextafter(d, np.float32(np.inf)) if fault == "an ulp" else dropped_k(atom, "exact", a, b, c)
    with pytest.raises(Failure) as caught:
        judge(atom, chip, "exact", (a, b, c), wrong)
    assert caught.value.kind is kind


def test_the_fma_model_claims_no_nan():
    atom = next(atom for atom in ATOMS.values() if atom.family == "fma" and atom.c.name == atom.a.name == "f32")
    a, b, c = np.float32([[np.inf], [1]]), np.float32([[0]]), np.float32([[1], [1]])
    assert predict(atom, "sm_90", a, b, c)[1].tolist() == [[False], [True]]
