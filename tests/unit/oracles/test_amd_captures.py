"""AMD's models against results that AMD recorded on a W7900, an R9700 and an MI300X.

Set LANEWISE_AMD_CAPTURES to the folder emulation/rocjitsu/tests/fixtures/float_dot of ROCm/rocm-systems.
"""

import os
import re
from itertools import product
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from lanewise import assert_exact
from lanewise.oracles import mma_bits
from lanewise.oracles.matrix_core import dot_bits

FOLDER = os.environ.get("LANEWISE_AMD_CAPTURES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="LANEWISE_AMD_CAPTURES does not name a folder of AMD's captures")

HALVES = {"F16": np.float16, "BF16": ml_dtypes.bfloat16}
OCP = {"Fp8": ml_dtypes.float8_e4m3fn, "Bf8": ml_dtypes.float8_e5m2}
ON_CDNA3 = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "xf32": np.float32,
    "fp8": ml_dtypes.float8_e4m3fnuz,
    "bf8": ml_dtypes.float8_e5m2fnuz,
}


def tables(header):
    """The words of each array that a header defines."""
    arrays = re.findall(r"\b(k[A-Z]\w+)[][ =]*\{(.*?)\};", Path(FOLDER, header).read_text(), re.DOTALL)
    return {name: np.uint32([int(word, 16) for word in re.findall(r"0x[\da-f]+", body)]) for name, body in arrays}


def columns(words, count):
    return np.ascontiguousarray(words.reshape(-1, count).T)


def assert_dots(chip, a, b, c, d, type_a, type_b):
    predicted = dot_bits(a[:, None].view(type_a), b[:, None].view(type_b), c.view(np.float32), chip)
    assert_exact(predicted.view(np.uint32), d)


@pytest.mark.parametrize("name", HALVES)
@pytest.mark.parametrize(("chip", "stem"), [("gfx1100", "kDot2"), ("gfx1201", "kGfx12Dot")])
def test_dot2(chip, stem, name):
    assert_dots(chip, *columns(tables(f"{chip}_cases.h")[f"{stem}{name}Cases"], 4), HALVES[name], HALVES[name])


@pytest.mark.parametrize(("place", "names"), list(enumerate(product(OCP, repeat=2))))
def test_dot4(place, names):
    types = [OCP[name] for name in names]
    a, b, c, *results = columns(tables("gfx1201_dot4_cases.h")["kGfx12Dot4Cases"], 7)
    assert_dots("gfx1201", a, b, c, results[place], *types)
    a, b, c, d, without_a = columns(tables("gfx1201_dot4_edge_cases.h")[f"kGfx12Dot4{''.join(names)}Cases"], 5)
    assert_dots("gfx1201", a, b, c, d, *types)
    assert_dots("gfx1201", 0 * a, b, c, without_a, *types)


@pytest.mark.parametrize("dtype", HALVES.values())
def test_rdna3_wmma(dtype):
    """The operands were whole numbers, which follow from each element's place."""
    place = np.arange(256).reshape(16, 16)
    a, b, c = (place * 7 % 17 - 8).astype(dtype), (place * 11 % 17 - 8).astype(dtype), np.float32(place * 13 % 129 - 64)
    assert_exact(mma_bits(a, b, c, "gfx1100").view(np.uint32).ravel(), tables("gfx1100_cases.h")["kWmmaIntegerResult"])


@pytest.mark.parametrize("name", HALVES)
def test_rdna4_wmma(name):
    """The captures list the factors lane by lane. That is the order of k in a wave of 64, but not in one of 32."""
    rows = tables("gfx1201_cases.h")[f"kGfx12Wmma{name}Cases"].reshape(-1, 35)
    a, b = np.split(rows[:, :32].astype(np.uint16).view(HALVES[name]), 2, axis=1)
    for order, captured in ((np.r_[0:4, 8:12, 4:8, 12:16], rows[:, 33]), (np.arange(16), rows[:, 34])):
        d = mma_bits(a[:, None, order], b[:, order, None], rows[:, 32, None, None].view(np.float32), "gfx1201")
        assert_exact(d.view(np.uint32).ravel(), captured)


def test_cdna3_mfma():
    forms = tables("cdna3_mfma_cases.h")
    assert len(forms) == 20
    for form, words in forms.items():
        names, k = (
            re.findall("|".join(f"(?<=_){name}" for name in ON_CDNA3), form),
            int(re.search(r"x\d+x(\d+)", form)[1]),
        )
        a, b, c, d = np.split(words.view(np.float32).reshape(-1, 2 * k + 2), [k, 2 * k, 2 * k + 1], axis=1)
        a, b = a.astype(ON_CDNA3[names[0]]), b.astype(ON_CDNA3[names[-1]])
        assert_exact(mma_bits(a[:, None], b[..., None], c[..., None], "gfx942"), d[..., None])
