"""The python suite's numba-cuda kernels hold the instructions that they are meant to test. This needs no GPU."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lanewise.backends.runtimes import environments
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.build.batches import join
from lanewise.kernels import python, regress
from lanewise.kernels.atoms import FMA
from lanewise.kernels.ports import InPython
from lanewise.kernels.types import F16, F32, S8, S32, U64
from lanewise.kernels.warp import LANES
from lanewise.model.errors import Unavailable

DEVICE = replace(nvidia_targets.capabilities("sm_90"), dialects=("numba_cuda",))
ATOMS = {atom.a: atom for atom in FMA}
BARRIER = r"bar(rier)?\.sync"


def arrays(*types, dimensions=3):
    return "".join(f"{type}[{':,' * (dimensions - 1)}::1], " for type in types)


def shuffle(type):
    return f"(uint64[:, ::1], {arrays(type, 'int32', type)})"


def words(type):
    return f"(uint64[:, ::1], {arrays(type, 'uint32')})"


def gemm(narrow, wide):
    return f"({arrays(narrow, narrow, wide, wide, dimensions=2)} {wide}, {wide})"


# By name: a kernel, its arguments' types, and what its PTX must hold.
KERNELS = {
    "idx": (python.shuffle("idx"), shuffle("float32"), [r"shfl\.sync\.idx"]),
    "up": (python.shuffle("up"), shuffle("int64"), [r"(?s)shfl\.sync\.up.*shfl\.sync\.up"]),
    "down": (python.shuffle("down", constant=5), shuffle("int32"), [r"shfl\.sync\.down"]),
    **{f"xor-{lanes}": (python.shuffle("xor", lanes), shuffle("float64"), [r"shfl\.sync\.bfly"]) for lanes in LANES},
    **{op: (python.vote(op, "runtime"), words("int32"), [rf"vote\.sync\.{op}"]) for op in ("ballot", "any", "all")},
    "match_any": (python.match("any", "divergent"), words("float64"), [r"match\.any\.sync\.b64"]),
    "match_all": (python.match("all", "sparse"), words("float32"), [r"match\.all\.sync\.b32"]),
    "predicate": (python.match("predicate", "full"), words("int64"), [r"match\.all\.sync\.b64"]),
    "static": (
        python.barriers(16, "static", 192),
        f"({arrays('uint32', 'uint32', dimensions=2)} int32)",
        [BARRIER, r"\[16384\]"],
    ),
    "dynamic": (
        python.barriers(64, "dynamic", 192),
        f"({arrays('uint32', 'uint32', dimensions=2)} int32)",
        [BARRIER, r"\.extern \.shared"],
    ),
    "axes": (
        python.reverse_axes(F16, "3x5x7"),
        f"({arrays('float16', 'float16', dimensions=4)})",
        [BARRIER, r"st\.shared"],
    ),
    "tree": (
        python.combine("reduce", "min", U64, 100),
        f"({arrays('uint64', 'uint64', dimensions=2)})",
        [BARRIER, r"min\.u64"],
    ),
    "scan": (
        python.combine("inclusive", "add", F32, 100),
        f"({arrays('float32', 'float32', dimensions=2)})",
        [BARRIER, r"add(\.rn)?\.f32"],
    ),
    "min_max": (
        InPython(regress.min_max("min_of_negated", "shuffled")),
        f"({arrays(*['int32'] * 4, dimensions=1)})",
        [r"shfl\.sync\.bfly", r"neg\.s32", r"(?s)min\.s32.*min\.s32"],
    ),
    "nested": (
        InPython(regress.nested(S32, "max", "min", "neg_x,five,b", "left")),
        f"({arrays(*['int32'] * 4, dimensions=1)})",
        [r"(?s)min\.s32.*max\.s32"],
    ),
    "butterfly": (
        InPython(regress.fma_butterfly(F32, "neg_w", 1)),
        f"({arrays(*['float32'] * 3, dimensions=1)})",
        [BARRIER, r"fma\.rn\.f32"],
    ),
    "guarded": (
        InPython(regress.guarded_store(5, "group_first")),
        f"({arrays('int32', 'int32', dimensions=1)})",
        [r"st\.global"],
    ),
    "gemm-f16": (python.gemm(ATOMS[F16], 32, 8), gemm("float16", "float32"), [BARRIER, r"ld\.shared", r"fma\.rn\.f32"]),
    "gemm-s8": (python.gemm(ATOMS[S8], 64, 16), gemm("int8", "int32"), [BARRIER, r"ld\.shared\.(v\d\.)?[sub]8"]),
}


@pytest.fixture(scope="module")
def ptx(lacking):
    try:
        folder = environments.numba_cuda(None).environment
    except Unavailable as problem:
        lacking(f"{problem.cause}; ci/install-numba-cuda installs it")
    sources = [(kernel._source(DEVICE, "sm_90"), signature) for kernel, signature, _ in KERNELS.values()]
    asked = [(join([source]).text, source.entry, signature) for source, signature in sources]
    command = [
        folder / "bin" / "python" if folder else sys.executable,
        "-P",
        Path(__file__).parents[2] / "samples/to_ptx.py",
    ]
    made = subprocess.run(command, input=json.dumps(asked), stdout=subprocess.PIPE, text=True, check=True)
    return dict(zip(KERNELS, json.loads(made.stdout), strict=True))


@pytest.mark.parametrize("name", KERNELS)
def test_the_ptx_holds_the_instruction(ptx, name):
    assert [pattern for pattern in KERNELS[name][2] if not re.search(pattern, ptx[name])] == []
