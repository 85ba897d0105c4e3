"""Users' kernels that compile together. Each text keeps its own macros, and its own copy of all that it declares."""

import ctypes
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain

from lanewise.build.batches import BATCH_COST
from lanewise.build.declarations import LITERAL, WORD, Declarations, declarations_of
from lanewise.model import names
from lanewise.model.kernel import C_DIALECTS, Kernel, Source

_SUFFIX = "_lanewise{}"  # of the names of a batch's nth kernel
_MARK = "\0"
_SUFFIXES = re.compile(_SUFFIX.format(r"\d+"))
# So many kernels compile side by side in no more time than as one module. It is not the number of cores, since
# the compile times of two machines' runs must compare.
_LEAST_BATCHES = 16
_FIRST_COST = 16  # the first test waits for its batch, so batches start small and double
_SMALL_KERNEL = 1500  # characters
# A macro that could end a function, or warnings as errors, since warnings may depend on what stands around a text.
_RISKY_OPTION = re.compile(r"[;{}#]|error")
_LOADED = ctypes.CDLL(None)  # Python has libc and libm


@dataclass(eq=False)
class UserBatch:
    """The kernels of one module."""

    members: list[tuple[Source, Declarations]] = field(default_factory=list)
    cost: int = 0

    @property
    def sources(self) -> list[Source]:
        """As their tests give them."""
        return [source for source, _ in self.members]

    def isolated(self, *, mangles: bool) -> list[Source]:
        """The same kernels, renamed so that none can see another. `mangles` is as for `names.may_be_symbol`."""
        symbols = [_is_symbol(source, mangles=mangles) for source in self.sources]
        taken: set[str] = set()  # names that some text means otherwise than as its own kernel
        for (source, text), is_symbol in zip(self.members, symbols, strict=True):
            taken |= text.words - {source.entry} if is_symbol else text.words
        sources, kept, renamed = [], set[str](), set[str]()
        for number, ((source, text), is_symbol) in enumerate(zip(self.members, symbols, strict=True)):
            own, suffix = text.names, _SUFFIX.format(number)
            if is_symbol and source.entry not in taken and source.entry not in kept:
                own -= {source.entry}
                kept.add(source.entry)
            renamed |= own
            before, after = _scope(text.macros)
            code = "".join(_marked(piece, own) for piece in text.code).replace(_MARK, suffix)
            body = before + _with_literals(code, text.literals) + after
            entry, prelude = _marked(source.entry, own).replace(_MARK, suffix), (text.header,)
            sources.append(replace(source, entry=entry, body=body, prelude=prelude, aliased=not is_symbol))
        sources[-1] = replace(sources[-1], body=sources[-1].body + _require_unused(sorted(renamed - kept)))
        if not all(symbols):
            # Of several kernels whose addresses are taken, ptxas 12 and 13.0 give the last at least 24 registers.
            body = "template <int> __global__ void lanewise_last() {}"  # clang puts templates after other functions
            sources.append(replace(sources[-1], entry="lanewise_last<0>", body=body, aliased=True))
        return sources


def grouped(
    sources: Iterable[Source], count: int, options: Sequence[str], *, emulated: bool = False
) -> Iterator[Source | UserBatch]:
    """Each batch as soon as it is full, and the sources that stay alone. There are about `count` in all."""
    most = min(BATCH_COST, -(-count // _LEAST_BATCHES))
    filling: dict[Hashable, UserBatch] = {}
    size = min(most, _FIRST_COST)
    for source in sources:
        if most <= 1 or not (text := _separable(source, (*source.options, *options), emulated=emulated)):
            yield source
            continue
        # ptxas pads every kernel's static shared memory to the alignment of any dynamic array in the module.
        key = source.dialect, source.arch, source.options, text.header, text.dynamic_shared
        batch = filling.setdefault(key, UserBatch())
        batch.members.append((source, text))
        batch.cost += 1 + text.size // _SMALL_KERNEL
        if batch.cost >= size:
            size = min(most, 2 * size)
            yield _unless_single(filling.pop(key))
    yield from map(_unless_single, filling.values())


def read_ahead(kernels: Iterable[Kernel]) -> None:
    """Save `grouped` the reading of these kernels' texts."""
    for kernel in kernels:
        for dialect in C_DIALECTS:
            if isinstance(text := kernel._sources.get(dialect), str):
                declarations_of(text)


def without_suffixes(message: str) -> str:
    """With the names that the user wrote."""
    return _SUFFIXES.sub("", message)


def _unless_single(batch: UserBatch) -> Source | UserBatch:
    return batch if len(batch.members) > 1 else batch.sources[0]


def _separable(source: Source, options: Sequence[str], *, emulated: bool) -> Declarations | None:
    given = " ".join(options)
    if source.dialect not in C_DIALECTS or _RISKY_OPTION.search(given) or "lanewise" in source.body:
        return None
    if source.dialect != "cuda" and "asm" in source.body:  # only in PTX do a function's labels stay its own
        return None
    if emulated and "__shared__" in source.body:  # the host devices guard a module's shared memory as one piece
        return None
    if not (text := declarations_of(source.body)) or names.base_name(source.entry) not in text.names:
        return None
    # A text's macros end with it, but an option's must go on, and a kernel's alias stands after all the texts.
    in_options = set(WORD.findall(re.sub(r"-[DU]", " ", given)))
    if not in_options.union(WORD.findall(source.entry)).isdisjoint(text.macros):
        return None
    return text if in_options.isdisjoint(text.names) and not any(map(_is_in_c_library, text.names)) else None


@lru_cache(maxsize=256)
def _is_in_c_library(name: str) -> bool:
    """Compilers know such a function without a declaration, and would not know it under another name."""
    return hasattr(_LOADED, name)


def _is_symbol(source: Source, *, mangles: bool) -> bool:
    return source.dialect not in names.CPP_DIALECTS or names.may_be_symbol(source.entry, source.body, mangles=mangles)


@lru_cache(maxsize=16)
def _marked(code: str, own: frozenset[str]) -> str:
    """With a mark after each of these words. A macro would also rename the words inside the compiler's own macros."""
    pieces = WORD.split(code)
    return "".join(map({name: name + _MARK for name in own}.get, pieces, pieces))


def _with_literals(code: str, literals: Sequence[str]) -> str:
    return "".join(chain.from_iterable(zip(code.split(LITERAL), (*literals, ""), strict=True)))


@lru_cache(maxsize=64)
def _scope(macros: tuple[str, ...]) -> tuple[str, str]:
    """What stands before and after a text that has these macros. Not push_macro, which NVRTC 13.5 ignores."""
    return _require_undefined(macros), "".join(f"#undef {name}\n" for name in macros)


def _require_undefined(macros: Sequence[str]) -> str:
    """Text that fails to compile if the compiler has one of these macros."""
    return f"#if {' || '.join(f'defined({name})' for name in macros)}\n#error\n#endif\n" if macros else ""


def _require_unused(renamed: Sequence[str]) -> str:
    """Text that fails to compile if the compiler has one of these names too.

    The user's declaration would have overloaded that one, or clashed with it, and under another name it does neither.
    """
    return _require_undefined(renamed) + "".join(f"typedef struct {{ char c; }} {name};\n" for name in renamed)
