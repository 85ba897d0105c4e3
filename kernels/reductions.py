"""The operations and types that Hopper's asynchronous reductions take. PTX ISA, `cp.reduce.async.bulk`."""

from typing import NamedTuple

from lanewise.kernels.types import BF16, F16, F32, F64, S32, S64, U32, U64, Type

_ON_BITS = ("and", "or", "xor", "exch", "cas")


class Reduction(NamedTuple):
    """An operation on a type."""

    op: str
    type: Type

    def __str__(self) -> str:
        """As PTX spells it."""
        if self.op in _ON_BITS:
            return f"{self.op}.b{self.type.bits}"
        return f"{self.op}{'.noftz' * (self.op == 'add' and self.type in (F16, BF16))}.{self.type}"


def _each(ops: str, *types: Type) -> tuple[Reduction, ...]:
    return tuple(Reduction(op, type) for op in ops.split() for type in types)


# Those of `red.async` are the same.
TO_SHARED = (*_each("add", U32, S32, U64), *_each("min max", U32, S32), *_each("inc dec and or xor", U32))
TO_TENSOR = (
    *TO_SHARED,
    *_each("add", F16, BF16, F32),
    *_each("min max", U64, S64, F16, BF16),
    *_each("and or xor", U64),
)
TO_GLOBAL = (*TO_TENSOR, *_each("add", F64))
# Those of `red` and of `atom`, on elements of 32 and 64 bits.
RED = tuple(each for each in TO_GLOBAL if each.type.bits >= 32)
ATOM = (*RED, *_each("exch cas", U32, U64))
