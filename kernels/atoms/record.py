"""An atom: one matrix multiply-accumulate instruction, D = A B + C, as a record that checks itself."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from lanewise.kernels.types import U4, Type
from lanewise.layout import Layout
from lanewise.layout.tuples import flatten, shaped_like
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.kernel import C_DIALECTS
from lanewise.oracles.matrices import FP8_SUM_BITS


@dataclass(frozen=True)
class Fragment:
    """How one operand's elements are dealt to the lanes."""

    type: Type
    shape: tuple[int, int, int]  # blocks, rows, columns
    layout: Layout  # from (lane, value) to the element's place in row-major order
    packed: bool = field(default=True, repr=False)  # or else each value has the low bits of a register to itself

    @property
    def values(self) -> int:
        """In each lane."""
        return self.layout[1].size

    @property
    def per_register(self) -> int:
        """Values are packed in order, from the low bits up."""
        return max(1, 32 // self.type.bits) if self.packed else 1

    @property
    def straddles(self) -> bool:
        """Whether a value can run from one register into the next, as those of 6 bits do."""
        return self.packed and self.type.bits < 32 and 32 % self.type.bits != 0

    @property
    def registers(self) -> int:
        return -(-self.values * self.type.bits // 32) if self.straddles else -(-self.values // self.per_register)

    def place(self, value: int) -> tuple[int, int]:
        """The register in which a lane's value begins, and how many begin there before it."""
        if not self.straddles:
            return divmod(value, self.per_register)
        register, bit = divmod(value * self.type.bits, 32)
        return register, bit // self.type.bits

    @cached_property
    def row(self) -> Layout:
        return _coordinate(self.layout, self.shape[2], self.shape[1])

    @cached_property
    def column(self) -> Layout:
        return _coordinate(self.layout, 1, self.shape[2])

    @cached_property
    def block(self) -> Layout:
        return _coordinate(self.layout, self.shape[1] * self.shape[2], self.shape[0])

    def holder(self, block: int, row: int, column: int) -> tuple[int, int]:
        """The first lane that holds an element, and which of its values that is."""
        lane, value = np.argwhere(self.layout.offsets() == np.ravel_multi_index((block, row, column), self.shape))[0]
        return int(lane), int(value)

    def problem(self, threads: int, *, shared: bool) -> str | None:
        """What is wrong with the layout, if anything. Several lanes may hold an element only if it is `shared`."""
        return _problem(self.layout, self.shape, threads, shared)


def _coordinate(layout: Layout, unit: int, extent: int) -> Layout:
    steps = (step // unit if unit <= step < unit * extent else 0 for step in flatten(layout.stride))
    return Layout(layout.shape, shaped_like(layout.stride, steps))


@cache  # a thousand atoms share a few dozen layouts
def _problem(layout: Layout, shape: tuple[int, int, int], threads: int, shared: bool) -> str | None:
    offsets, (_, rows, columns) = layout.offsets(), shape
    holders = np.bincount(offsets.ravel())
    if offsets.shape[0] != threads or len(holders) != np.prod(shape) or holders.min() != holders.max():
        return f"does not distribute its elements evenly over {threads} lanes"
    if holders.max() > 1 and not shared:
        return "gives one element to two lanes"
    if _coordinate(layout, columns, rows).cosize != rows or _coordinate(layout, 1, columns).cosize != columns:
        return "has a mode that runs from one row or block into the next"
    return None


@dataclass(frozen=True)
class Sparsity:
    """How a sparse instruction is told which half of each chunk of a row of A is stored."""

    chunk: int  # in elements
    layout: Layout  # from (lane, value) to the place of a chunk's 4 bits of metadata, by selector, row and chunk
    ordered: bool = False  # whether the two indices of a chunk must ascend


@dataclass(frozen=True, kw_only=True)
class Atom:
    """The shape, types, fragment layouts and requirements of one matrix instruction."""

    name: str
    vendor: str
    family: str  # names its macros, in templates/atoms/
    instruction: str
    m: int
    n: int
    k: int
    a: Type
    b: Type
    c: Type
    d: Type
    lanes: int  # in a sub-group
    # Of A, B, C and D. None for one that stays in shared memory, or whose layout the vendor leaves unspecified.
    layouts: tuple[Layout | None, Layout | None, Layout | None, Layout | None] = (None, None, None, None)
    sparsity: Sparsity | None = None  # and then the layout of A is that of its stored half
    sub_groups: int = 1  # that issue it together
    blocks: int = 1  # separate products that it computes
    packs_sums: bool = True  # whether 16-bit elements of C and D go two to a register
    product: str = "multiply"  # or, between bits, "and" or "xor"
    saturates: bool = False
    rounding: str = "rn"  # where the instruction lets one choose
    min_arch: str | None = None
    min_ptx: str | None = None  # the version of the PTX ISA that brought it
    dialects: tuple[str, ...] = C_DIALECTS
    hardware: Needs = field(default_factory=Needs)  # what else a device must have to run it natively
    imitation: Needs | None = None  # where its macros imitate it, for want of that
    opcode: str | None = None  # a pattern for its machine code, unless opcodes.py works that out
    flushes: bool = False  # whether subnormal operands, products and results may count as zero

    def __post_init__(self) -> None:
        if len({type.is_integer for type in (self.a, self.b, self.c, self.d)}) > 1:
            raise ValueError(f"{self} mixes integers and floating point")
        for operand, fragment in self.fragments.items():
            if problem := fragment.problem(self.threads, shared=operand in "ab"):
                raise ValueError(f"{self}: the layout of {operand.upper()} {problem}")
        if self.metadata and (problem := self.metadata.problem(self.threads, shared=False)):
            raise ValueError(f"{self}: the layout of the metadata {problem}")

    def __str__(self) -> str:
        return self.name

    @property
    def min_compiler(self) -> str | None:
        """The releases of NVRTC that have `min_ptx`."""
        release = {"8.2": "12.2", "8.4": "12.4", "8.5": "12.5", "8.7": "12.8"}.get(self.min_ptx or "")
        return release and f"nvrtc>={release}"

    @property
    def stored_k(self) -> int:
        """The elements of a row of A that the instruction is given."""
        return self.k // 2 if self.sparsity else self.k

    @cached_property
    def metadata(self) -> Fragment | None:
        """A sparse atom's. It has a block for each value of the selector, which says whose lanes are read."""
        if not self.sparsity:
            return None
        layout, chunks = self.sparsity.layout, self.k // self.sparsity.chunk
        return Fragment(U4, (8 * self.threads // (self.m * chunks), self.m, chunks), layout)

    @property
    def selectors(self) -> range:
        """The values that a sparse atom's selector can have."""
        return range(self.metadata.shape[0] if self.metadata else 0)

    @property
    def threads(self) -> int:
        return self.lanes * self.sub_groups

    @property
    def precision(self) -> int:
        """The significant bits that every partial sum keeps. NVIDIA's keep few when they add fp8 products."""
        kept = min(self.c.precision, self.d.precision)
        return min(kept, FP8_SUM_BITS) if (self.vendor, self.a.bits) == ("nvidia", 8) else kept

    @cached_property
    def fragments(self) -> dict[str, Fragment]:
        """Those of "a", "b", "c" and "d" that have a layout."""
        shapes = (self.m, self.stored_k), (self.k, self.n), (self.m, self.n), (self.m, self.n)
        operands = zip("abcd", (self.a, self.b, self.c, self.d), shapes, self.layouts, strict=True)
        return {
            name: Fragment(type, (self.blocks, *shape), layout, packed=self.packs_sums or name in "ab")
            for name, type, shape, layout in operands
            if layout
        }

    @cached_property
    def needs(self) -> Needs:
        # An instruction takes its operands as bits. So does software for bf16, but it has to spell the others.
        types = (self.a.gates | self.c.gates) - {"bf16"} if self.family == "fma" else frozenset()
        ways = (self.hardware, *filter(None, [self.imitation]))
        return Needs(min_arch=self.min_arch, sub_group_size=self.lanes, types=types, ptx=self.min_ptx, one_of=ways)

    def is_native_on(self, device: Capabilities) -> bool:
        return self.hardware.unmet_by(device) is None

    def element(self, operand: str, block: int, row: int, column: int) -> str:
        """An element of an operand, and where it lives, in words."""
        text = f"{operand.upper()} row {row}, column {column}"
        if fragment := self.fragments.get(operand):
            lane, value = fragment.holder(block, row, column)
            register, part = fragment.place(value)
            text += f" in lane {lane}, register {register}" + (f" part {part}" if fragment.per_register > 1 else "")
        return text
