"""The functions of cl_intel_subgroup_2d_block_io 1.1, and a kernel that calls one of them."""

from dataclasses import dataclass
from itertools import product

from lanewise.kernels.template import Template
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import Opcode
from lanewise.oracles.tiles import Pair

LANES = 16
_HARDWARE = Needs(features=frozenset({"block_2d"}), builtins=frozenset({"2d_block_io"}))
_CPU_DEVICE = Needs(backends=("sycl",), archs=("cpu",))


@dataclass(frozen=True)
class Shape:
    """`blocks` blocks side by side, each of `rows` by `columns` elements as they lie in memory."""

    bits: int
    rows: int
    columns: int
    blocks: int

    def __str__(self) -> str:
        return f"{self.bits}b_{self.rows}r{self.columns}x{self.blocks}c"

    @property
    def tile(self) -> Pair:
        """The rows and columns of all its blocks together."""
        return self.rows, self.columns * self.blocks


def _shapes(*table: tuple[int, tuple[int, ...], tuple[int, ...], tuple[int, ...]]) -> tuple[Shape, ...]:
    return tuple(Shape(bits, *sizes) for bits, *axes in table for sizes in product(*axes))


_TO_8, _TO_32 = (1, 2, 4, 8), (1, 2, 4, 8, 16, 32)
# Bits, rows, columns and blocks.
_READS = _shapes(
    (8, _TO_32, (32,), (1, 2)),
    (8, (8, 16, 32), (16,), (4,)),
    (16, _TO_32, (16,), (1, 2)),
    (32, _TO_32, (8,), (1, 2)),
    (32, _TO_32, (16,), (1,)),
)
SHAPES = {
    "read": _READS,
    "read_transform": _shapes((8, (32,), (16,), (1, 2, 4)), (16, (16, 32), (16,), (1, 2))),
    "read_transpose": _shapes((32, (16, 32), (8,), (1,))),
    "write": _shapes((8, _TO_8, (16, 32), (1,)), (16, _TO_8, (16,), (1,)), (32, _TO_8, (16,), (1,))),
    "prefetch": _READS + _shapes((8, (32,), (16,), (1, 2))),
}


def block_2d(op: str, shape: Shape) -> Template:
    """Each sub-group calls the function for `op` and `shape` once, on a matrix and at a corner of its own."""

    def opcode(device: Capabilities) -> Opcode:
        message = "store" if op == "write" else "load"
        order = {"read_transform": "v", "read_transpose": "t"}.get(op, "")
        return Opcode(rf"{message}_block2d\.ugm\.d{shape.bits}{order}\.a64" + " to null" * (op == "prefetch"))

    needs = Needs(backends=("sycl",), sub_group_size=LANES, one_of=(_HARDWARE, _CPU_DEVICE))
    return Template("memory/block_2d", needs, dialects=("opencl",), opcode=opcode, op=op, shape=shape)
