"""What a GEMM does around its product."""

from dataclasses import dataclass

import numpy as np

from lanewise.model.arguments import Array
from lanewise.oracles.fma import fma
from lanewise.oracles.formats import finfo
from lanewise.oracles.matrices import Bounded


@dataclass(frozen=True)
class Epilogue:
    """D = alpha A B + beta C. The load transform flips A and C; the store transform doubles negative results."""

    alpha: int
    beta: int
    on_load: bool = False
    on_store: bool = False

    def loaded(self, x: Array, bits: int) -> Array:
        """Floating-point values change sign, and integers every one of their `bits`."""
        if not self.on_load:
            return x
        return ~x if x.dtype.kind == "i" else x ^ x.dtype.type((1 << bits) - 1) if x.dtype.kind == "u" else -x

    def apply(self, product: Array, c: Array) -> Array:
        """Bit for bit: integers wrap, and halves are worked on in float32."""
        if c.dtype.kind == "i":
            d = (self.alpha * product.astype(np.int64) + self.beta * c.astype(np.int64)).astype(c.dtype)
        else:
            wide = np.promote_types(c.dtype, np.float32).type
            scaled = wide(self.beta) * c.astype(wide) if self.beta else np.zeros(c.shape, wide)
            d = fma(np.asarray(wide(self.alpha)), product.astype(wide), scaled)
        return (np.where(d < 0, d + d, d) if self.on_store else d).astype(c.dtype)

    def bounded(self, product: Bounded, c: Array) -> Bounded:
        """Three more roundings: of beta C, of the sum, and to the type of C."""
        limits, scaled = finfo(c.dtype), self.beta * c.astype(product.expected.dtype)
        d, inherited = self.alpha * product.expected + scaled, abs(self.alpha) * product.bound
        magnitudes = abs(self.alpha * product.expected) + abs(scaled) + inherited + float(limits.smallest_normal)
        bound = inherited + 3 * float(limits.eps) * magnitudes
        if self.on_store:
            return Bounded(np.where(d < 0, d + d, d), 2 * bound, product.where)
        return Bounded(d, bound, product.where)
