"""Random choices that are the same on every machine and under every Python."""

import random
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import numpy as np

from lanewise.kernels.fuzz.program import Constant
from lanewise.kernels.fuzz.values import edges
from lanewise.kernels.types import PRED, Type

Item = TypeVar("Item")

_NEAR_WIDTHS = (0, 7, 8, 15, 16, 17, 24, 31, 32, 33, 40, 41, 48, 63, 64, 65, 127, 128, 255, 256, 257)
# The bits of a few numbers as f16 and as bf16, which travel as integers.
_HALVES = (0x3C00, 0xBC00, 0x4000, 0x3800, 0x7BFF, 0x7C00, 0xFC00, 0x0400, 0x3F80, 0xBF80, 0x7F7F, 0x7F80, 0x8000, 0)


@cache
def finite_edges(type: Type) -> list[Constant]:
    """Those that a program's text can hold."""
    return list(edges(type)[np.isfinite(edges(type))].tolist())


class RandomStream:
    """A stream of choices, which depends only on its seed."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random  # the one method whose results Python promises to keep

    def pick(self, items: Sequence[Item]) -> Item:
        """Each is as likely as the others."""
        return items[int(self._random() * len(items))]

    def chance(self, share: float) -> bool:
        """True that often."""
        return self._random() < share

    def bits(self) -> int:
        """Any 64."""
        return int(self._random() * 2**32) << 32 | int(self._random() * 2**32)

    def count(self, width: int) -> int:
        """A shift, or a field's position or length. Most leave something of a value that is `width` bits wide."""
        return self.pick(range(1, width)) if self.chance(0.8) else self.pick(_NEAR_WIDTHS)

    def constant(self, type: Type, sort: str) -> Constant:
        """One of a `sort`: small, count, mask, edge, half or any."""
        if type is PRED:
            return self.pick((0, 1))
        if not type.is_integer:
            return self.pick(range(-8, 9)) / 2 if sort == "small" else self.pick(finite_edges(type))
        return type.wrapped(self._integer(type, sort))

    def _integer(self, type: Type, sort: str) -> int:
        if sort == "small":
            return self.pick((-1, 0, 1, 2)) if self.chance(0.4) else self.pick(range(-8, 17))
        if sort == "count":
            return self.count(type.bits)
        if sort == "mask":
            step = self.pick((1, 8))
            length = self.pick((1, self.pick(range(step, type.bits + 1, step))))
            mask = (1 << length) - 1 << self.pick((0, self.pick(range(0, type.bits, step))))
            return ~mask if self.chance(0.2) else mask
        if sort == "edge":
            return int(self.pick(finite_edges(type)))
        return self.pick(_HALVES) << 16 | self.pick(_HALVES) if sort == "half" else self.bits()
