"""The suites' AMD cases on stand-ins for chips that do just what is known of them, and on chips that do not."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from lanewise.kernels import composed_atoms, gemm, mma, tile
from lanewise.kernels.atoms.amd import RDNA3
from lanewise.kernels.atoms.models import predict
from lanewise.kernels.judge import exact_result
from lanewise.kernels.types import TF32
from lanewise.model.errors import Failure, Kind
from lanewise.oracles.matrices import to_tf32
from lanewise.oracles.matrix_core import CHIPS
from lanewise.oracles.tensor_core import fma_chain
from lanewise.suites.composed import test_chains as chains
from lanewise.suites.composed import test_softmax as softmax
from lanewise.suites.gemm import test_amd as gemms
from lanewise.suites.mma import test_amd as atoms
from lanewise.suites.regress import test_accumulator as accumulators
from lanewise.suites.tile import test_amd as tiles

SUITES = (
    *(atoms.test_atom, atoms.test_registers, gemms.test_pairwise, gemms.test_every_atom, tiles.test_ragged_gemm),
    *(chains.test_unlike_atoms, chains.test_first_c, accumulators.test_in_a_loop, softmax.test_softmax),
)


def flushed(x):
    return np.where(np.abs(x.astype(np.float32)) < (2.0**-14 if x.dtype == np.float16 else 2.0**-126), 0 * x, x)


def cdna2(a, b, c):
    """As MMA-Sim describes it: a tree of f32 additions over four products, with every subnormal flushed."""
    a, b, c = (flushed(x).astype(np.float32) for x in (a, b, c))
    for start in range(0, a.shape[-1], 4):
        terms = [flushed(a[..., :, k, None] * b[..., None, k, :]) for k in range(start, min(start + 4, a.shape[-1]))]
        while len(terms) > 1:
            terms = [flushed(x + y) for x, y in zip(terms[::2], terms[1::2], strict=True)]
        c = flushed(c + terms[0])
    return c


def healthy(chip, atom, a, b, c):
    """One instruction."""
    if atom.a.is_integer:
        return exact_result(atom, a, b, c)
    if model := predict(atom, chip, a, b, c):
        return model[0]
    with np.errstate(all="ignore"):
        return cdna2(a, b, c) if atom.flushes else fma_chain(*map(to_tf32 if atom.a is TF32 else np.asarray, (a, b)), c)


def an_ulp_off(chip, atom, a, b, c):
    return np.nextafter(healthy(chip, atom, a, b, c), c.dtype.type(np.inf))


def without_half_of_k(chip, atom, a, b, c):
    return healthy(chip, atom, np.where(np.arange(atom.k) < atom.k // 2, a.dtype.type(0), a), b, c)


def along_k(issue, atom, a, b, sums):
    a, b = np.pad(a, ((0, 0), (0, -len(b) % atom.k))), np.pad(b, ((0, -len(b) % atom.k), (0, 0)))
    for k in range(0, len(b), atom.k):
        sums = issue(atom, a[:, k : k + atom.k], b[k : k + atom.k], sums)
    return sums


def whole_gemm(issue, kernel, device, a, b, c):
    atom, epilogue = kernel.atom, kernel.epilogue
    sums = along_k(issue, atom, epilogue.loaded(a, atom.a.bits), b, np.zeros_like(c))
    return epilogue.apply(sums, epilogue.loaded(c, atom.c.bits))


def chain(issue, case, factors, c, rounds):
    sums, members = c, case.chain.atoms if hasattr(case, "chain") else (case.atom,)
    for atom, a, b in list(zip(members, factors[::2], factors[1::2], strict=True)) * rounds:
        sums = issue(atom, a, b, sums)
    return (sums, c) if getattr(case, "registers", "") == "apart" else (sums,)


def attention(issue, case, q, k, scale):
    k = np.concatenate(k.swapaxes(0, 1), axis=-1)
    scores = issue(case.atom, q, k, np.zeros((*q.shape[:2], k.shape[-1]), np.float32)) * scale
    if case.masking == "causal":
        scores = np.where(np.tri(*scores.shape[1:], dtype=bool), scores, -np.inf)
    peaks = scores.max(-1, keepdims=True)
    return peaks, np.exp2(scores - peaks) / np.exp2(scores - peaks).sum(-1, keepdims=True)


def composed(issue, case, device, kernel, atom, *arguments):
    given = [each for each in arguments if isinstance(each, np.ndarray | np.generic)]
    return attention(issue, case, *given) if hasattr(case, "masking") else chain(issue, case, given[:-2], *given[-2:])


def failures(monkeypatch, test, chip, instruction, tier="standard", chosen=lambda case: True):
    """The kind of failure, or None, of each of a test's cases whose atom the chip has."""
    issue, kinds = partial(instruction, chip), {}
    device = SimpleNamespace(_capabilities=SimpleNamespace(chip=chip))
    monkeypatch.setattr(mma.FromRegisters, "multiply", lambda kernel, _, *operands: issue(kernel.atom, *operands))
    monkeypatch.setattr(gemm.GemmKernel, "multiply", lambda *arguments: whole_gemm(issue, *arguments))
    monkeypatch.setattr(
        tile.RaggedGemm,
        "multiply",
        lambda kernel, _, a, b, c: along_k(issue, kernel._atom, a, b, np.full((len(a), b.shape[1]), c)),
    )

    def is_wanted(case):
        case.first = case.chain.atoms[0] if hasattr(case, "chain") else case.atom
        return chip in case.first.hardware.archs and test.lanewise_cases.where(case) and chosen(case)

    for seed, row in enumerate(replace(test.lanewise_cases, where=is_wanted).rows(tier)):
        monkeypatch.setattr(composed_atoms, "launch", partial(composed, issue, row.parameters))
        try:
            kinds[row.id] = test(device, np.random.default_rng(seed), row.parameters)
        except Failure as failure:
            kinds[row.id] = failure.kind
    assert kinds
    return kinds


@pytest.mark.parametrize("chip", ["gfx1100", "gfx1201", "gfx942", "gfx90a"])
def test_a_healthy_chip_fails_nothing(monkeypatch, chip):
    for test in SUITES:
        if not (test is chains.test_first_c and chip in ("gfx1201", "gfx90a")):  # which has none of their atoms
            assert {id: kind for id, kind in failures(monkeypatch, test, chip, healthy).items() if kind} == {}


def on_exact_floats(case):
    return not case.first.a.is_integer and getattr(case, "inputs", "exact") == "exact"


def with_room_for_an_ulp(case):
    return on_exact_floats(case) and case.first.d.bits == 32 and getattr(case, "shape", "") != "1x1x1"


@pytest.mark.parametrize("test", SUITES, ids=lambda test: test.__name__)
def test_on_rdna3_lost_products_are_a_mismatch_and_lost_bits_drift(monkeypatch, test):
    lost_products = failures(monkeypatch, test, "gfx1100", without_half_of_k, chosen=on_exact_floats)
    lost_bits = failures(monkeypatch, test, "gfx1100", an_ulp_off, chosen=with_room_for_an_ulp)
    assert (set(lost_products.values()), set(lost_bits.values())) == ({Kind.MISMATCH}, {Kind.DRIFT})


@pytest.mark.parametrize(
    ("chip", "flushing_is_allowed"), [("gfx1100", {"bf16"}), ("gfx1201", set()), ("gfx942", set())]
)
def test_flushed_factors_are_a_mismatch_where_the_chip_keeps_them(monkeypatch, chip, flushing_is_allowed):
    def flushing(chip, atom, a, b, c):
        return healthy(chip, atom, flushed(a), b, c)

    for name in ("f16", "bf16"):
        kinds = failures(
            monkeypatch,
            atoms.test_atom,
            chip,
            flushing,
            chosen=lambda case, name=name: (case.inputs, case.atom.a.name, case.atom.d.name) == ("tiny", name, "f32"),
        )
        assert set(kinds.values()) == {None if name in flushing_is_allowed else Kind.MISMATCH}


def test_every_rdna3_chip_has_the_model_that_its_exact_cases_need():
    assert set(RDNA3) <= set(CHIPS)
