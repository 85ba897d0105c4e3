"""Loads and stores with each of their qualifiers, hints to the caches, and the windows of generic addresses."""

from dataclasses import dataclass

from lanewise.kernels.instructions.base import ALWAYS, SCOPES, PtxKernel, Since, dotted
from lanewise.kernels.types import INTEGERS, U32, U64, Type

THREADS = 128
SLOT_BYTES = 16  # that a thread has for each shape
LINE_WORDS = 32  # of the L2 cache
WINDOWS = ("global", "shared", "local", "const", "param")  # in the order of their numbers
WINDOW_WORDS = 8


@dataclass(frozen=True)
class Shape:
    """What one access moves. It lies at the end of its slot."""

    type: Type
    count: int = 1
    quadword: bool = False  # .b128, which is held as two u64

    def __str__(self) -> str:
        return "b128" if self.quadword else dotted(f"v{self.count}" * (self.count > 1), self.type)

    @property
    def offset(self) -> int:
        return SLOT_BYTES - self.count * self.type.dtype.itemsize

    @property
    def register(self) -> Type:
        return U64 if self.type.bits == 64 else U32


@dataclass(frozen=True)
class Access:
    """`ld`, `ldu` or `st`, with its qualifiers."""

    text: str
    since: Since = ALWAYS
    policy: str = ""  # the kind and the priorities of the `createpolicy` whose result it takes

    def __str__(self) -> str:
        """With one colon for two, which would end the name of a test."""
        return dotted(self.text, self.policy).replace("::", ":")

    def shapes(self, quadword: bool) -> list[Shape]:
        if quadword:
            return [Shape(U64, 2, quadword=True)]
        counts = (1,) if "mmio" in self.text else (1, 2, 4)
        return [Shape(type, count) for type in INTEGERS for count in counts if type.bits * count <= 8 * SLOT_BYTES]


_EVICTIONS = [f"L1::{each}" for each in ("evict_normal", "evict_unchanged", "evict_first", "evict_last", "no_allocate")]
_POLICIES = (
    *(f"fractional.L2::evict_{each}" for each in ("last", "normal", "first", "unchanged")),
    "fractional.L2::evict_last.L2::evict_first",
    "range.global.L2::evict_last.L2::evict_first",
    "range.global.L2::evict_first.L2::evict_unchanged",
)


def _hinted(stem: str) -> list[Access]:
    evicting = [Access(f"{stem}.{each}", (70, 7.4)) for each in _EVICTIONS]
    return evicting + [Access(f"{stem}.L2::cache_hint", (80, 7.4), policy) for policy in _POLICIES]


def _ordered(stem: str, order: str) -> list[Access]:
    scoped = [Access(f"{stem}.{each}.{scope}.global", SCOPES[scope]) for each in ("relaxed", order) for scope in SCOPES]
    return [*scoped, Access(f"{stem}.volatile.global"), Access(f"{stem}.mmio.relaxed.sys.global", (70, 8.2))]


LOADS = (
    *(Access(each) for each in ("ld", "ld.global", "ld.global.nc", "ldu", "ldu.global")),
    *(Access(f"ld.global.{each}") for each in ("ca", "cg", "cs", "lu", "cv", "ca.nc", "cg.nc", "cs.nc")),
    *(
        Access(f"{stem}.L2::{size}B", (80 if size == 256 else 75, 7.4))
        for stem in ("ld.global", "ld.global.nc")
        for size in (64, 128, 256)
    ),
    *_hinted("ld.global"),
    *_hinted("ld.global.nc"),
    *_ordered("ld", "acquire"),
)
STORES = (
    *(Access(each) for each in ("st", "st.global", "st.global.wb", "st.global.cg", "st.global.cs", "st.global.wt")),
    *_hinted("st.global"),
    *_ordered("st", "release"),
)
# Each takes the address of a line.
HINTS = (
    *(Access(f"prefetch{space}.{level}") for space in ("", ".global") for level in ("L1", "L2")),
    *(Access(f"prefetch.global.L2::evict_{each}", (80, 7.4)) for each in ("last", "normal")),
    Access("prefetchu.L1"),
    *(Access(f"applypriority{space}.L2::evict_normal", (80, 7.4)) for space in ("", ".global")),
    *(Access(f"discard{space}.L2", (80, 7.4)) for space in ("", ".global")),
)


def access(form: Access, quadword: bool) -> PtxKernel:
    """Each thread makes one access of each shape."""
    since = [form.since, *[(70, 8.4 if "sys" in form.text or "volatile" in form.text else 8.3)] * quadword]
    return PtxKernel("access", *since, cost=3, form=form, shapes=form.shapes(quadword), slot_bytes=SLOT_BYTES)


def hint(form: Access) -> PtxKernel:
    """The hint, among stores and loads of its line and of the next."""
    return PtxKernel("hint", form.since, form=form, words=LINE_WORDS)


def windows(known: str, level: str) -> PtxKernel:
    """With `known`, every pointer leads into that window, which the compiler can see."""
    return PtxKernel("windows", (70, 7.7), known=known, windows=WINDOWS, words=WINDOW_WORDS).at(level)
