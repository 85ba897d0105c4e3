"""Kernels over CuTe, the layouts, atoms and algorithms of CUTLASS."""

from dataclasses import replace

import numpy as np
from packaging.version import Version

from lanewise.kernels.atoms import MMA
from lanewise.kernels.atoms.record import Atom
from lanewise.kernels.inputs.matrices import Operands, exact
from lanewise.kernels.library.base import Gemm, LibraryKernel, Shape
from lanewise.kernels.types import B1, F16, Type
from lanewise.model.arguments import Array
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Opcode

TILE = (64, 64)  # what a copy moves
THREADS = 128
# Each kernel takes seconds to compile, and so do the headers. Those of one module share much of that work.
_LIGHT, _HEAVY = 8, 32
# On later chips, CuTe puts an assertion in place of a product of bits.
_AMPERE_AND_ADA = ("sm_80", "sm_86", "sm_87", "sm_88", "sm_89")
_BITWISE_ARCHS = {"xor": _AMPERE_AND_ADA, "and": (*_AMPERE_AND_ADA, "sm_90")}


def operation(atom: Atom) -> str | None:
    """CuTe's name for an `mma.sync` atom, if it has one that can be used."""
    shape, layout = f"{atom.m}x{atom.n}x{atom.k}", "TN"
    types = "".join("U1" if type is B1 else type.name.upper() for type in (atom.d, atom.a, atom.b, atom.c))
    arch = str(atom.min_arch).replace("sm_", "SM")
    if atom.c is not atom.d or atom.rounding != "rn" or (arch == "SM89" and atom.k < 32):
        return None
    if (atom.a, atom.m, atom.k) == (B1, 16, 128):  # the stride of its A is malformed, so nothing compiles with it
        return None
    if atom.blocks > 1:  # as in BLAS, T is row-major
        layout = "".join("T" if order == "row" else "N" for order in atom.name.split(".")[2:4])
    if arch == "SM75" and f"{shape}_{types}{'_SAT' * atom.saturates}" not in _TURING:
        arch = "SM80"
    suffix = "_SATURATE" * atom.saturates + f"_{atom.product.upper()}POPC" * (atom.a is B1)
    return f"{arch}_{shape}_{types}_{layout}{suffix}"


_TURING = ("16x8x8_F32F16F16F32", "8x8x16_S32S8S8S32")  # CuTe has Turing's other instructions only from Ampere on
ATOMS = [atom for atom in MMA if operation(atom)]


class CuteAtom(Gemm):
    """A product over one of CuTe's `mma.sync` atoms, where the installed release has that in working order."""

    def _unmet_by(self, device: Capabilities) -> str | None:
        atom, compiler = self._atom, device.compiler
        if reason := super()._unmet_by(device):
            return reason
        release = Version(compiler.libraries["cutlass"]) if compiler else None
        if (atom.a.bits, atom.m, atom.k) == (4, 16, 32) and release and release < Version("4.5"):
            return f"needs CUTLASS 4.5 or later; {release} has a wrong layout for this atom's B (NVIDIA/cutlass#3140)"
        return None


def _gemm(template: str, atom: Atom, shape: Shape, orders: str, tiling: Shape, **parameters: object) -> Gemm:
    name = str(operation(atom))
    atom = replace(atom, min_arch=f"sm_{name[2:4]}", hardware=Needs(archs=_BITWISE_ARCHS.get(atom.product, ())))
    threads = tiling[0] * tiling[1] * atom.threads // atom.blocks
    return CuteAtom(template, "cutlass", atom, shape, orders, threads, op=name, tiling=tiling, **parameters)


def mma_atom(atom: Atom) -> Gemm:
    """Four atoms side by side, each repeated twice along M, N and K, with operands straight from global memory."""
    return _gemm("cute/mma_atom", atom, (4 * atom.m, 4 * atom.n, 2 * atom.k), "rcrr", (2, 2, 1), cost=_LIGHT)


def cooperative_gemm(
    atom: Atom, shape: str, tiling: str = "2x2", orders: str = "rcr", shared: str = "plain", transform: str = "none"
) -> Gemm:
    """`shared` is plain, padded or swizzled; or ldmatrix, which is swizzled and read by that instruction."""
    (m, n, k), (down, across) = map(int, shape.split("x")), map(int, tiling.split("x"))
    options = {"shared": shared, "transform": transform, "cost": _HEAVY}
    return _gemm("cute/cooperative_gemm", atom, (m, n, k), orders + orders[2], (down, across, 1), **options)


def scalable_operands(kernel: Gemm, rng: np.random.Generator, kind: str) -> Operands:
    """Exact ones stay so when the product is doubled, and the result again; integers then do not overflow."""
    if kind != "exact":
        return kernel.operands(rng, kind)
    a, b, c = exact(kernel.problem(rng), spare_bits=1)
    return a, b, c >> 3 if c.dtype.kind == "i" else c


def scalars(c: Array, *values: int) -> list[np.generic]:
    """As arguments: in the type of C, or in single precision if that is narrower."""
    return [np.float32(value) if c.dtype == np.float16 else c.dtype.type(value) for value in values]


def warpgroup_gemm(atom: Atom, swizzle: int, major: str) -> Gemm:
    """Four `wgmma` along K. A and B lie in shared memory with K, or else M and N, as their `major` mode."""
    options = {"swizzle": swizzle, "major": major, "a_in_registers": "a" in atom.fragments, "cost": _HEAVY}
    return Gemm("cute/wgmma", "cutlass", atom, (atom.m, atom.n, 4 * atom.k), "rcrr", atom.threads, **options)


def _copy(template: str, arch: str | None, opcode: str | None, **parameters: object) -> LibraryKernel:
    parameters |= {"rows": TILE[0], "columns": TILE[1], "threads": THREADS, "cost": _LIGHT}
    expected = Opcode(opcode) if opcode else None
    return LibraryKernel(f"cute/{template}", "cutlass", Needs(min_arch=arch), opcode=lambda _: expected, **parameters)


def matrix_copy(op: str, count: int, transposed: bool) -> LibraryKernel:
    """`ldmatrix` into the fragments of an MMA's A, or `stmatrix` from those of its C, `count` matrices at a time."""
    family, mnemonic, arch = {"ldmatrix": ("SM75", "LDSM", "sm_80"), "stmatrix": ("SM90", "STSM", "sm_90")}[op]
    name = f"{family}_U16x{2 * count}_{mnemonic}_T" if transposed else f"{family}_U32x{count}_{mnemonic}_N"
    opcode = rf"{mnemonic}\.16\.M" + "T" * transposed + "88" + rf"\.{count}" * (count > 1)
    return _copy("matrix_copy", arch, opcode, op=op, name=name, transposed=transposed, type=F16)


def async_copy(type: Type, cache: str, bytes: int) -> LibraryKernel:
    """A tiled `cp.async` of `bytes` at a time, into swizzled shared memory."""
    return _copy("async_copy", "sm_80", r"LDGSTS\..*", type=type, cache=cache, bytes=bytes)


def cooperative_copy(type: Type, shared: str, bits: int) -> LibraryKernel:
    """Into shared memory that is row-major, column-major or swizzled, with vectors of at most `bits`."""
    return _copy("cooperative_copy", None, None, type=type, shared=shared, bits=bits)
