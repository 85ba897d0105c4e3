"""MFMA and WMMA as functions from registers to registers, with the layouts of the atom tables.

An operand is a uint32 array of shape (registers, lanes). Sections are those of the CDNA4 ISA guide. What WMMA's
modifiers mean, and which MFMA takes which, is as AMD's Matrix Instruction Calculator has it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from lanewise.kernels.atoms import models
from lanewise.kernels.atoms.amd import AMD, SCALE_BLOCK, AmdAtom
from lanewise.kernels.atoms.record import Fragment
from lanewise.kernels.types import BF16, F16, F32, F64, TF32, Type
from lanewise.model.arguments import Array
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrices import exact_product, to_tf32
from lanewise.oracles.rounding import BFLOAT, HALF, SINGLE, rounded
from lanewise.oracles.tensor_core import fma_chain

Modifiers = Mapping[str, int | tuple[int, ...]]

_FORMATS = {F16: HALF, BF16: BFLOAT, F32: SINGLE}
_SCALED = "v_mfma_scale_"
_LANES = np.arange(64)
# For each BLGP, the lane from which each lane takes its B (7.1.6.3).
_LANE_GROUPS = (_LANES, _LANES % 32, _LANES % 32 + 32, (_LANES + 16) % 64, *(_LANES % 16 + 16 * n for n in range(4)))


@dataclass(frozen=True)
class _Operand:
    """Moves one fragment between its registers and its matrices."""

    fragment: Fragment

    @cached_property
    def _elements(self) -> Array:
        """For each lane and value, the element's place in row-major order."""
        return self.fragment.layout.offsets()

    @cached_property
    def _holders(self) -> Array:
        """For each block, row and column, the place of its first holder among all lanes' values."""
        return np.unique(self._elements, return_index=True)[1].reshape(self.fragment.shape)

    def matrices(self, registers: Array) -> Array:
        """Shaped (blocks, rows, columns), in the fragment's type."""
        type, lanes = self.fragment.type, np.ascontiguousarray(registers.T)
        if not self.fragment.packed:
            lanes = lanes.astype(f"u{type.dtype.itemsize}")
        elif type.bits < 8:
            bits = np.unpackbits(lanes.view(np.uint8), bitorder="little").reshape(-1, type.bits)
            lanes = np.packbits(bits, axis=1, bitorder="little")
            if type.is_integer and type.is_signed:
                lanes = (lanes << 8 - type.bits).view(np.int8) >> 8 - type.bits
        return lanes.view(type.dtype).take(self._holders)

    def registers(self, matrices: Array) -> Array:
        """The reverse of `matrices`, for sums."""
        lanes = matrices.take(self._elements)
        words = lanes.view(np.uint32) if self.fragment.packed else lanes.view(f"u{lanes.itemsize}").astype(np.uint32)
        return np.ascontiguousarray(words.T)


_operand = cache(_Operand)


@dataclass(frozen=True)
class MatrixInstruction:
    """An atom on one architecture, with the modifiers that change how it reads and writes its operands."""

    arch: str
    atom: AmdAtom
    broadcast_block: int | None = None  # of A, which stands in for all the blocks
    lane_group: int = 0  # BLGP
    sign_flips: tuple[int, int] = (0, 0)  # the sign bits to invert in each 64 bits of A and of B
    absolute_c: bool = False
    negated_c: bool = False
    high_halves: bool = False  # of their registers hold RDNA3's 16-bit C and D
    scale_bytes: tuple[int, ...] = ()  # of their registers hold the scales of A and of B

    @property
    def c_bits(self) -> int:
        """The width of one element of C."""
        return self.atom.c.bits

    @cached_property
    def _operands(self) -> list[_Operand]:
        return [_operand(self.atom.fragments[name]) for name in "abc"]

    def run(self, a: Array, b: Array, c: Array, old_d: Array, scales: tuple[Array, ...] = (), bias: int = 0) -> Array:
        """D. A `bias` of 1 or -1 moves each result that is not known to the bit up or down by a unit in the last place.

        Raises ValueError for operands with which the ISA leaves the result undefined.
        """
        self._check(a, b, c)
        atom, (of_a, of_b, of_c) = self.atom, self._operands
        shift = 16 * self.high_halves
        a = of_a.matrices(_flipped(a, self.sign_flips[0]))
        b = of_b.matrices(_flipped(b[:, _LANE_GROUPS[self.lane_group]] if self.lane_group else b, self.sign_flips[1]))
        c = of_c.matrices(c >> shift if shift else c)
        if self.broadcast_block is not None:
            a = np.broadcast_to(a[self.broadcast_block], a.shape)
        if atom.d.is_integer:
            return of_c.registers(exact_product(a, b, c, saturates=atom.saturates))
        with np.errstate(all="ignore"):
            c = np.abs(c) if self.absolute_c else c
            d = of_c.registers(self._floats(a, b, -c if self.negated_c else c, scales, bias))
        if atom.d.bits == 16 and not atom.packs_sums:
            return np.asarray(d << shift | old_d & np.uint32(0xFFFF_0000 >> shift))
        return d

    def _check(self, *operands: Array) -> None:
        atom = self.atom
        for name, registers, operand in zip("ABC", operands, self._operands, strict=True):
            shape = operand.fragment.registers * (2 if operand.fragment.type is F64 else 1), atom.lanes
            if registers.shape != shape:
                raise ValueError(
                    f"{atom.mnemonic} needs (registers, lanes) = {shape} for {name}, not {registers.shape}"
                )
            repeated = operand.fragment.layout.size > operand.fragment.layout.cosize
            if repeated and (differs := registers[:, :16] != registers[:, 16:]).any():
                lane = differs.any(axis=0).argmax()
                raise ValueError(f"{atom.mnemonic} needs the same {name} in lanes {lane} and {lane + 16}")

    def _floats(self, a: Array, b: Array, c: Array, scales: tuple[Array, ...], bias: int) -> Array:
        atom, model = self.atom, None
        if self.scale_bytes:
            of_a, of_b = (_scales(*pair, atom.m) for pair in zip(scales, self.scale_bytes, strict=True))
            a, b = a.astype(np.float64) * of_a, b.astype(np.float64) * of_b.T
        elif atom.a in (F32, F64):
            d = fma_chain(a, b, c)
            return _moved(d, np.isnan(d), bias) if bias else d
        else:
            model = models.predict(atom, self.arch, a, b, c)
        if model and (not bias or model[1].all()):
            return model[0]
        a, b, c = (_as_read(x, type, atom.flushes) for x, type in ((a, atom.a), (b, atom.b), (c, atom.c)))
        true = np.einsum("...ik,...kj", a, b) + c  # not BLAS, which may skip 0 times infinity
        d, known = model or (_stored(true, atom.d, atom.flushes), np.asarray(False))
        if not bias:
            return d
        return _moved(d, ~(known | (_is_exact(atom, a, b, c) & (d.astype(np.float64) == true))), bias)


def find(arch: str, opcode: str, modifiers: Modifiers) -> MatrixInstruction | None:
    """The instruction that LLVM prints so. None if the opcode or one of the modifiers is not implemented."""
    is_scaled = opcode.startswith(_SCALED)
    atoms = _atoms().get((arch, opcode.replace(_SCALED, "v_mfma_")), [])
    rest = {name: value for name, value in modifiers.items() if np.any(value)}
    selectors = {name for atom in atoms for name, _ in atom.modifiers}
    selected = {name: rest.pop(name) for name in selectors & set(rest)}
    atom = next((atom for atom in atoms if dict(atom.modifiers) == selected), None)
    if atom is None:
        return None
    plain = MatrixInstruction(arch, atom)
    if is_scaled:
        return _with_scales(plain, rest) if atom.formats else None
    return (_with_mfma_modifiers if atom.family == "mfma" else _with_wmma_modifiers)(plain, rest) if rest else plain


@cache
def _atoms() -> dict[tuple[str, str], list[AmdAtom]]:
    """The atoms of each architecture and mnemonic."""
    table = defaultdict(list)
    for atom in AMD:
        for arch in atom.hardware.archs:
            table[arch, atom.mnemonic].append(atom)
    return dict(table)


def _bits(modifiers: Modifiers, name: str) -> tuple[int, ...]:
    """A modifier's flags for A, B and C."""
    return (*map(int, np.atleast_1d(modifiers.get(name, 0))), 0, 0)[:3]


def _with_scales(plain: MatrixInstruction, modifiers: Modifiers) -> MatrixInstruction | None:
    low, high = _bits(modifiers, "op_sel"), _bits(modifiers, "op_sel_hi")
    if set(modifiers) - {"op_sel", "op_sel_hi"} or low[2] or high[2]:
        return None
    return replace(plain, scale_bytes=(2 * high[0] + low[0], 2 * high[1] + low[1]))


def _with_mfma_modifiers(plain: MatrixInstruction, modifiers: Modifiers) -> MatrixInstruction | None:
    atom, is_cdna2 = plain.atom, plain.arch == "gfx90a"
    if atom.a is F64:
        if is_cdna2 or set(modifiers) != {"neg"}:
            return None
        a, b, c = _bits(modifiers, "neg")
        return replace(plain, sign_flips=(a << 63, b << 63), negated_c=bool(c))
    size, block, group = (_bits(modifiers, name)[0] for name in ("cbsz", "abid", "blgp"))
    # Where one block replaces only some of the others, the guide and the calculator disagree on which.
    broadcasts = 1 << size == atom.blocks and block < atom.blocks
    permutes = (is_cdna2 or atom.blocks > 1 or atom.a is F32) and group < len(_LANE_GROUPS)
    if set(modifiers) - {"cbsz", "abid", "blgp"} or ((size or block) and not broadcasts) or (group and not permutes):
        return None
    return replace(plain, broadcast_block=block if size else None, lane_group=group)


def _with_wmma_modifiers(plain: MatrixInstruction, modifiers: Modifiers) -> MatrixInstruction | None:
    atom = plain.atom
    if atom.a.bits != 16 or set(modifiers) - {"neg_lo", "neg_hi", "op_sel"}:
        return None
    if "op_sel" in modifiers and (modifiers["op_sel"] != (0, 0, 1) or atom.d.bits != 16 or atom.packs_sums):
        return None
    low, high = _bits(modifiers, "neg_lo"), _bits(modifiers, "neg_hi")
    a, b = (0x0000_8000_0000_8000 * low[n] | 0x8000_0000_8000_0000 * high[n] for n in (0, 1))
    return replace(
        plain, sign_flips=(a, b), negated_c=bool(low[2]), absolute_c=bool(high[2]), high_halves="op_sel" in modifiers
    )


def _flipped(registers: Array, signs: int) -> Array:
    if not signs:
        return registers
    pair = np.array([signs & 0xFFFF_FFFF, signs >> 32], np.uint32)
    return np.asarray(registers ^ np.resize(pair, len(registers))[:, None])


def _scales(register: Array, byte: int, lines: int) -> Array:
    """The scale of each element, by row of A or column of B, and k. Lanes count the lines, then the blocks (7.2.1)."""
    exponents = (register.reshape(-1, lines).T >> 8 * byte & 0xFF).astype(np.int32)
    return np.where(exponents == 0xFF, np.nan, np.ldexp(1.0, exponents - 127)).repeat(SCALE_BLOCK, axis=1)


def _as_read(x: Array, type: Type, flushes: bool) -> Array:
    """In float64, as the instruction takes it."""
    wide = (to_tf32(x) if type is TF32 else x).astype(np.float64)
    return np.where(abs(wide) < float(finfo(type.dtype).smallest_normal), 0 * wide, wide) if flushes else wide


def _stored(sums: Array, type: Type, flushes: bool) -> Array:
    return _as_read(rounded(sums, _FORMATS[type], "rn"), type, flushes).astype(type.dtype)


def _is_exact(atom: AmdAtom, a: Array, b: Array, c: Array) -> Array:
    """Where no order of additions has anything to round, or an infinite term settles the sum."""
    terms = np.concatenate([a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :], c[..., None]], axis=-1)
    least = _FORMATS[atom.d].smallest_normal * (1 if atom.flushes else 2.0 ** (1 - atom.d.precision))
    unit = np.maximum(np.ldexp(1.0, np.frexp(abs(terms).sum(axis=-1))[1] - atom.precision), least)
    return np.asarray((terms % unit[..., None] == 0).all(axis=-1) | np.isinf(terms).any(axis=-1))


def _moved(d: Array, where: Array, bias: int) -> Array:
    """The next number up or down. A NaN becomes another NaN."""
    quiet = 1 << int(finfo(d.dtype).nmant) - 1
    other_nan = (d.view(f"u{d.itemsize}") ^ (1 if bias > 0 else 2) | quiet).view(d.dtype)
    neighbour = np.nextafter(d, np.asarray(bias * np.inf, d.dtype))
    return np.where(where, np.where(np.isnan(d), other_nan, neighbour), d)
