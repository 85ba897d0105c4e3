"""Every form of `cvt` and `cvt.pack` up to sm_90."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from lanewise.execute.device import Device
from lanewise.kernels.instructions.base import ALWAYS, Since, dotted
from lanewise.kernels.instructions.elementwise import Elementwise
from lanewise.kernels.types import BF16, E4M3, E5M2, F16, F32, F64, INTEGERS, S16, TF32, U16, Type
from lanewise.model.arguments import Array

_FLOATS = (F16, BF16, F32, F64)
_MODES = ("rn", "rz", "rm", "rp")
_TO_WHOLE = tuple(f"{mode}i" for mode in _MODES)
_TF32_BITS = np.uint32(0xFFFFE000)  # those that a matrix instruction reads


@dataclass(frozen=True)
class Conversion:
    """The forms of `cvt` between two types that one case tries."""

    source: Type
    target: Type
    forms: tuple[str, ...]  # the modifiers of each, as "rn.sat"
    variant: str = ""  # tells it from other rows of the same types
    since: Since = ALWAYS
    count: int = 1  # of the numbers that one instruction converts

    def __str__(self) -> str:
        return dotted(self.variant, self.types)

    @property
    def types(self) -> str:
        pair = "x2" * (self.count == 2)
        return f"{self.target}{pair}.{self.source}{pair * (self.source is not F32)}"

    @property
    def registers(self) -> tuple[Type, Type]:
        """What holds an operand and a result. No register has 8 bits, so a byte is cut from 16, or extended to them."""
        source, target = ({"s8": S16, "u8": U16}.get(each.name, each) for each in (self.source, self.target))
        return source, target


class ConversionKernel(Elementwise):
    """Each form of a row."""

    def __init__(self, cvt: Conversion) -> None:
        source, target = cvt.registers
        operands = cvt.count if source is F32 else 1
        instructions = [dotted("cvt", form, cvt.types) for form in cvt.forms]
        super().__init__(
            instructions, cvt.since, source.bits * cvt.count // operands, target.bits * cvt.count, operands
        )
        self._target, self._operands = target, operands

    def convert(self, device: Device, x: Array) -> Array:
        """By form, and then as `x`. Of two operands, the first is the one that goes to the upper half."""
        y = self.apply(device, x[:, ::-1] if self._operands == 2 else x, self._target.dtype)
        return (y.view(np.uint32) & _TF32_BITS).view(y.dtype) if self._target is TF32 else y


def conversion(cvt: Conversion, level: str) -> ConversionKernel:
    """At an optimisation level."""
    return ConversionKernel(cvt).at(level)


def pack(bits: int, signed: bool, level: str) -> Elementwise:
    """`cvt.pack`, which has a third operand where two results leave room in the word."""
    instruction = dotted("cvt.pack.sat", f"{'s' if signed else 'u'}{bits}", "s32", "b32" * (bits < 16))
    return Elementwise([instruction], (72 if bits >= 8 else 75, 6.5), 32, 32, 2 + (bits < 16)).at(level)


def _forms(*choices: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dotted(*words) for words in product(*choices))


def _roundings(source: Type, target: Type) -> tuple[str, ...]:
    if target.is_integer:
        return ("",) if source.is_integer else _TO_WHOLE
    if source is target:
        return ("", *_TO_WHOLE)
    return _MODES if source.is_integer or target.bits <= source.bits else ("",)


def _can_saturate(source: Type, target: Type) -> bool:
    if source.is_integer and target.is_integer:
        return source.limits[0] < target.limits[0] or source.limits[1] > target.limits[1]
    return BF16 not in (source, target)


def _scalars() -> Iterator[Conversion]:
    for source, target in product((*INTEGERS, *_FLOATS), repeat=2):
        if BF16 in (source, target) and 8 in (source.bits, target.bits):
            continue  # ptxas takes none of these, though the ISA lists them
        since = (90, 7.8) if BF16 in (source, target) else ALWAYS
        roundings, clamps = _roundings(source, target), ("", "sat")[: 1 + _can_saturate(source, target)]
        if (source, target) == (BF16, F32):
            yield Conversion(source, target, ("",), since=(80, 7.1))
        else:
            yield Conversion(source, target, _forms(roundings, clamps), since=since)
        if F32 in (source, target):
            yield Conversion(source, target, _forms(roundings, ("ftz",), clamps), "ftz", since)


def _for_matrices() -> Iterator[Conversion]:
    modes, relu = ("rn", "rz"), ("", "relu")
    for target, count in product((F16, BF16), (1, 2)):
        yield Conversion(F32, target, _forms(modes, relu), "relu", (80, 7.0), count)
        yield Conversion(F32, target, _forms(modes, relu, ("satfinite",)), "satfinite", (80, 8.1), count)
    yield Conversion(F32, TF32, ("rna",), "rna", (80, 7.0))
    yield Conversion(F32, TF32, ("rna.satfinite",), "satfinite", (80, 8.1))
    yield Conversion(F32, TF32, _forms(modes, relu), "relu", (90, 7.8))
    for fp8 in (E4M3, E5M2):
        for source in (F32, F16):
            yield Conversion(source, fp8, _forms(("rn.satfinite",), relu), "", (89, 8.1), 2)
        yield Conversion(fp8, F16, _forms(("rn",), relu), "", (89, 8.1), 2)


CONVERSIONS = (*_scalars(), *_for_matrices())
