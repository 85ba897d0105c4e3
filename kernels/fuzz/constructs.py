"""Control flow and memory, as operations. Each is made from its name: its family, and then its types.

`T` stands for one type or more, as `s32_u8`, and `V` for an integer type or several of it, as `u16` or `u32x4`.
A statement `v` with several results names them `v`, `v_1`, `v_2` and so on.

if.T a b                 Yields its first block where a < b, as s32, and else its second.
when.T p                 Yields its first block where p, and else its second.
for.T n T...             Starts from T..., and yields its block n & 7 times. There the statement's own names are
                         the values so far, and `v_turn` counts from 0.
irreducible.T n p T...   Likewise yields its two blocks in turn, (n & 7) + 1 times. Where p, it enters at the second.
call.T.T T...            Yields its block, as a function that takes one struct and returns another. The block sees
                         only the arguments, as `v_arg0`, `v_arg1` and so on.
inline.T.T T...          The same, as a function that the compiler is asked to inline.
break.T p T...           Where p, the innermost loop ends, with these values.
continue.T p T...        Where p, the turn of the innermost loop ends, with these values.
return.T p T...          Where p, the function ends, with these values.
local.V V...             An array that each thread has to itself, with these elements.
slice.V V...             The same, but kept in shared memory.
shared.V V...            An array of the whole group. Each thread brings these elements, as its own part.
constant.V V...          A table of these constants, in constant memory.
global.V V...            The same, in global memory.
load.V m i               Element i of the bytes of array m, taken as an array of V. Every index wraps around.
store.V m i V...         Writes that element of a `local` or a `slice`.
publish.V m i V...       Writes that element of the thread's own part of a `shared`, between two barriers.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from lanewise.kernels.operations import Operation, Scope
from lanewise.kernels.types import F32, F64, INTEGERS, PRED, S32, U32, Type
from lanewise.model.kernel import C_DIALECTS

TYPES = {type.name: type for type in (*INTEGERS, F32, F64, PRED)}
ARRAY = Type("array", "void", "")  # of the name that an array is declared with

BRANCHES = ("if", "when")
LOOPS = ("for", "irreducible")
CALLS = ("call", "inline")
EXITS = {"break": LOOPS, "continue": LOOPS, "return": CALLS}  # with what each leaves
TABLES = ("constant", "global")
IN_SHARED_MEMORY = ("slice", "shared")
ARRAYS = ("local", *IN_SHARED_MEMORY, *TABLES)
STORES = {"store": ("local", "slice"), "publish": ("shared",)}  # with what each may write
BLOCKS = {"if": 2, "when": 2, "for": 1, "irreducible": 2, "call": 1, "inline": 1}

WIDEST_ACCESS = 16  # in bytes. Every array is aligned to that
_LONGEST_ARRAY = 256
# The operands that steer control flow. The values that it hands on follow them.
_STEERING = {"if": (S32, S32), "when": (PRED,), "for": (U32,), "irreducible": (U32, PRED)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Construct(Operation):
    """An operation that the interpreter and the printers know by its family."""

    results: tuple[Type, ...]
    values: tuple[Type, ...]  # those that its blocks yield, or that it hands on, holds, loads or stores

    @property
    def bytes(self) -> int:
        """Of an array, or of an access to one."""
        return len(self.values) * self.values[0].dtype.itemsize


def control(family: str, *lists: Iterable[Type]) -> Construct:
    """A branch, loop or exit with these types. A call has those of its arguments first."""
    return construct(".".join([family, *("_".join([type.name for type in types]) for types in lists)]))


def memory(family: str, type: Type, count: int = 1) -> Construct:
    """An array, or an access to one, of `count` elements."""
    return construct(f"{family}.{type}" + f"x{count}" * (count > 1))


@cache
def construct(name: str) -> Construct:
    """Raises KeyError if the family is unknown, and ValueError if its types are wrong."""
    family, _, rest = name.partition(".")
    if family in BLOCKS or family in EXITS:
        operands, results, values = _of_control(family, rest)
    elif family in (*ARRAYS, "load", *STORES):
        operands, results, values = _of_memory(family, rest)
    else:
        raise KeyError(name)
    scope = Scope.GROUP if family in ("shared", "publish") else Scope.THREAD
    spellings = dict.fromkeys((*C_DIALECTS, "ptx"), "")
    return Construct(name, operands, values[0], np.less, spellings, scope, results=results, values=values)


_Signature = tuple[tuple[Type, ...], tuple[Type, ...], tuple[Type, ...]]


def _of_control(family: str, spelt: str) -> _Signature:
    lists = [each.split("_") for each in spelt.split(".")]
    if len(lists) != 1 + (family in CALLS) or not all(name in TYPES for names in lists for name in names):
        raise ValueError(f"{family} cannot have the types {spelt!r}")
    first, values = (tuple(TYPES[name] for name in lists[place]) for place in (0, -1))
    if family in EXITS:
        return (PRED, *values), (), values
    if family in CALLS:
        if PRED in (*first, *values):
            raise ValueError("a struct cannot hold a pred")
        return first, values, values
    return _STEERING[family] + values * (family in LOOPS), values, values


def _of_memory(family: str, spelt: str) -> _Signature:
    found = re.fullmatch(r"([su](?:8|16|32|64))(?:x([1-9]\d*))?", spelt)
    if not found or (count := int(found[2] or 1)) & count - 1 or found[2] == "1":
        raise ValueError(f"{family} takes an integer type, or a power of two of them, and not {spelt!r}")
    type = TYPES[found[1]]
    most = _LONGEST_ARRAY if family in ARRAYS else min(4, WIDEST_ACCESS // type.dtype.itemsize)
    if count > most:
        raise ValueError(f"{family} takes at most {most} of {type}")
    values = (type,) * count
    if family in ARRAYS:
        return values, (ARRAY,), values
    return ((ARRAY, U32), values, values) if family == "load" else ((ARRAY, U32, *values), (), values)
