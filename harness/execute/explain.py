"""Says which elements are wrong, in which lanes, and how. The HTML report draws its heat maps from this text."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from lanewise.execute.blocks import blocks
from lanewise.execute.outputs import Geometry
from lanewise.model.arguments import Array

Index = tuple[int, ...]
Locate = Callable[[Index], str]  # from an element to where on the device it was computed

_ELEMENTS_SHOWN = 6
_MAP_ROWS = 16
_MAP_COLUMNS = 64
_OVERVIEW_ROWS = 32
_ROWS_AT_A_TIME = 1 << 16

# What became of an element, and its character in a map.
_PADDING, NOT_COMPARED, RIGHT, WRONG, UNWRITTEN = range(5)
_CHARACTERS = np.array(list(" -.X?"))


@dataclass(frozen=True)
class Difference:
    """The operands of a comparison that failed."""

    actual: Array
    expected: Array
    defined: Array
    marks: Array  # a byte for each element, which is all the memory that a failure takes
    bound: Array | None

    @cached_property
    def counts(self) -> Array:
        """Of the elements with each mark."""
        return _tally(self.marks)

    @property
    def count(self) -> int:
        """Of those that are wrong or unwritten."""
        return int(self.counts[WRONG:].sum())

    def sha256(self) -> str:
        """Of where those elements are, and of their bits."""
        digest = hashlib.sha256()
        for block in blocks(self.marks.shape):
            wrong = self.marks[block] >= WRONG
            digest.update(np.packbits(wrong).tobytes() + self.actual[block][wrong].tobytes())
        return digest.hexdigest()


def explain(difference: Difference, geometry: Geometry | None, locate: Locate | None) -> str:
    """A failed comparison's detail."""
    problem = "are wrong" if difference.bound is None else "are outside their bound"
    if not difference.counts[WRONG]:
        problem = "were never written"
    lines = [f"{difference.count} of {difference.counts[RIGHT:].sum()} compared elements {problem}"]
    lanes = geometry if geometry and not locate and _one_per_thread(difference.actual, geometry) else None
    shown = _first_wrong(difference.marks.reshape(-1, 1), _ELEMENTS_SHOWN)
    for flat in shown:
        index = _index(flat, difference.actual.shape)
        place = locate(index) if locate else _thread(flat, lanes) if lanes else ""
        lines.append(f"  {list(index)} {place}".rstrip() + f": {_values(difference, index)}")
    if difference.count > _ELEMENTS_SHOWN:
        lines.append(f"  and {difference.count - _ELEMENTS_SHOWN} more")
    return "\n".join([*lines, *_map(difference, shown[0], lanes)])


def _tally(marks: Array) -> Array:
    counts = np.zeros(len(_CHARACTERS), np.int64)
    for block in blocks(marks.shape):
        counts += np.bincount(marks[block].ravel(), minlength=len(counts))
    return counts


def _wrong_rows(marks: Array) -> Iterator[Array]:
    """The numbers of the rows that hold a wrong element, some at a time."""
    for start in range(0, len(marks), _ROWS_AT_A_TIME):
        yield start + np.flatnonzero(marks[start : start + _ROWS_AT_A_TIME].max(axis=1) >= WRONG)


def _first_wrong(marks: Array, most: int) -> list[int]:
    return [int(row) for row in islice(chain.from_iterable(_wrong_rows(marks)), most)]


def _one_per_thread(array: Array, geometry: Geometry) -> bool:
    """Whether the elements plainly belong to the threads in turn."""
    size = geometry.sub_group_size
    if size and array.shape[-3:] == (geometry.groups, geometry.threads // size, size):
        return True
    return array.size == geometry.groups * geometry.threads and array.flags.c_contiguous


def _thread(flat: int, geometry: Geometry) -> str:
    group, thread = divmod(flat % (geometry.groups * geometry.threads), geometry.threads)
    if not geometry.sub_group_size:
        return f"group {group}, thread {thread}"
    sub_group, lane = divmod(thread, geometry.sub_group_size)
    return f"group {group}, sub-group {sub_group}, lane {lane}"


def _index(flat: int, shape: tuple[int, ...]) -> Index:
    return tuple(int(coordinate) for coordinate in np.unravel_index(flat, shape))


def _values(difference: Difference, index: Index) -> str:
    expected, actual = difference.expected[index], difference.actual[index]
    text = f"expected {_value(expected)}"
    if difference.bound is not None:
        text += f" within {float(difference.bound[index]):.3g}"
    return f"{text}, " + ("never written" if difference.marks[index] == UNWRITTEN else f"got {_value(actual)}")


def _value(element: np.generic) -> str:
    if isinstance(element, np.longdouble):
        return str(element)
    return f"{element!s} (0x{element.tobytes()[::-1].hex()})"


def _map(difference: Difference, first_wrong: int, lanes: Geometry | None) -> list[str]:
    """A character for each element, in those rows that hold a wrong one; and the whole, if that leaves some out."""
    shape = difference.actual.shape
    width = shape[-1]
    if lanes:
        size = lanes.sub_group_size
        width = size if size and lanes.threads % size == 0 else lanes.threads
    elif len(shape) == 1:
        width = min(width, _MAP_COLUMNS)
    flat = difference.marks.reshape(-1)
    marks = (np.pad(flat, (0, -flat.size % width)) if flat.size % width else flat).reshape(-1, width)
    first = first_wrong % width // _MAP_COLUMNS * _MAP_COLUMNS
    shown = np.array(_first_wrong(marks[:, first : first + _MAP_COLUMNS], _MAP_ROWS))
    title = ("lane map" if lanes else "map") + f" from column {first}" * bool(first)
    lines = [f"  {title} (. right, X wrong, ? never written, - not compared)"]
    lines += _map_rows(_CHARACTERS[marks[shown, first : first + _MAP_COLUMNS]], shown * width + first, shape)
    if left_out := sum(map(len, _wrong_rows(marks))) - len(shown):
        lines.append(f"    and {left_out} more rows")
    if (left_out or width > _MAP_COLUMNS) and difference.counts[RIGHT]:
        lines += _overview(marks, shape)
    return lines


def _overview(marks: Array, shape: tuple[int, ...]) -> list[str]:
    """A character for each block of elements. Blocks are powers of two, as the tiles that go wrong are."""
    height, width = marks.shape
    high, wide = (
        1 << ((length - 1) // most).bit_length() for length, most in ((height, _OVERVIEW_ROWS), (width, _MAP_COLUMNS))
    )
    rows, columns = np.arange(0, height, high), range(0, width, wide)
    counts = np.array([[_tally(marks[row : row + high, at : at + wide]) for at in columns] for row in rows])
    right, wrong, unwritten = (counts[..., mark] for mark in (RIGHT, WRONG, UNWRITTEN))
    bad = wrong + unwritten
    tenths = np.clip(np.rint(10 * bad / np.maximum(bad + right, 1)), 1, 9).astype(int).astype(str)
    cells = np.select([bad + right == 0, bad == 0, right > 0, wrong > 0], ["-", ".", tenths, "X"], "?")
    heading = f"  overview in blocks of {high} x {wide} (1 to 9: tenths of the block that are wrong)"
    return [heading, *_map_rows(cells, rows * width, shape)]


def _map_rows(marks: Array, starts: Array, shape: tuple[int, ...]) -> list[str]:
    """Each row in eights, after the index of its first element."""
    labels = [str(list(_index(start, shape))) for start in starts]
    eights = (" ".join("".join(row[start : start + 8]) for start in range(0, len(row), 8)) for row in marks)
    return [f"    {label:>{max(map(len, labels))}} {row}".rstrip() for label, row in zip(labels, eights, strict=True)]
