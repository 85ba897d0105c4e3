"""Says which elements are wrong, in which lanes, and how. The HTML report draws its heat maps from this text."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lanewise.arguments import Array
from lanewise.checks.outputs import Geometry

Index = tuple[int, ...]
Locate = Callable[[Index], str]  # from an element to where on the device it was computed

_ELEMENTS_SHOWN = 6
_MAP_ROWS = 16
_MAP_COLUMNS = 64
_OVERVIEW_ROWS = 32


@dataclass(frozen=True)
class Difference:
    actual: Array
    expected: Array
    defined: Array
    wrong: Array
    unwritten: Array
    bound: Array | None

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @cached_property
    def sha256(self) -> str:
        """Of where the wrong elements are, and of their expected and actual bits."""
        digest = hashlib.sha256(np.packbits(self.wrong).tobytes())
        for array in (self.expected, self.actual):
            digest.update(array[self.wrong].tobytes())
        return digest.hexdigest()


def explain(difference: Difference, geometry: Geometry | None, locate: Locate | None) -> str:
    wrong = np.flatnonzero(difference.wrong)
    problem = "are wrong" if difference.bound is None else "are outside their bound"
    if (difference.wrong == difference.unwritten).all():
        problem = "were never written"
    lines = [f"{len(wrong)} of {np.count_nonzero(difference.defined)} compared elements {problem}"]
    lanes = geometry if geometry and not locate and _one_per_thread(difference.actual, geometry) else None
    for flat in wrong[:_ELEMENTS_SHOWN]:
        index = _index(flat, difference.actual.shape)
        place = locate(index) if locate else _thread(int(flat), lanes) if lanes else ""
        lines.append(f"  {list(index)} {place}".rstrip() + f": {_values(difference, index)}")
    if len(wrong) > _ELEMENTS_SHOWN:
        lines.append(f"  and {len(wrong) - _ELEMENTS_SHOWN} more")
    return "\n".join([*lines, *_map(difference, lanes)])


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
    return f"{text}, " + ("never written" if difference.unwritten[index] else f"got {_value(actual)}")


def _value(element: np.generic) -> str:
    if isinstance(element, np.longdouble):
        return str(element)
    return f"{element!s} (0x{element.tobytes()[::-1].hex()})"


def _map(difference: Difference, lanes: Geometry | None) -> list[str]:
    """A character for each element, in those rows that hold a wrong one; and the whole, if that leaves some out."""
    shape = difference.actual.shape
    width = shape[-1]
    if lanes:
        size = lanes.sub_group_size
        width = size if size and lanes.threads % size == 0 else lanes.threads
    elif len(shape) == 1:
        width = min(width, _MAP_COLUMNS)
    marks = np.select([difference.unwritten, difference.wrong, difference.defined], ["?", "X", "."], "-")
    marks = np.append(marks, [" "] * (-marks.size % width)).reshape(-1, width)
    rows, columns = np.divmod(np.flatnonzero(difference.wrong), width)
    first = int(columns[0]) // _MAP_COLUMNS * _MAP_COLUMNS
    shown = np.unique(rows[columns // _MAP_COLUMNS * _MAP_COLUMNS == first])[:_MAP_ROWS]
    title = ("lane map" if lanes else "map") + f" from column {first}" * bool(first)
    lines = [f"  {title} (. right, X wrong, ? never written, - not compared)"]
    lines += _map_rows(marks[shown, first : first + _MAP_COLUMNS], shown * width + first, shape)
    if left_out := len(np.unique(rows)) - len(shown):
        lines.append(f"    and {left_out} more rows")
    if (left_out or width > _MAP_COLUMNS) and (marks == ".").any():
        lines += _overview(marks, shape)
    return lines


def _overview(marks: Array, shape: tuple[int, ...]) -> list[str]:
    """A character for each block of elements. Blocks are powers of two, as the tiles that go wrong are."""
    height, width = marks.shape
    high, wide = (
        1 << ((length - 1) // most).bit_length() for length, most in ((height, _OVERVIEW_ROWS), (width, _MAP_COLUMNS))
    )
    rows, columns = np.arange(0, height, high), np.arange(0, width, wide)
    right, wrong, unwritten = (
        np.add.reduceat(np.add.reduceat(marks == mark, rows, dtype=np.int64), columns, axis=1) for mark in ".X?"
    )
    bad = wrong + unwritten
    tenths = np.clip(np.rint(10 * bad / np.maximum(bad + right, 1)), 1, 9).astype(int).astype(str)
    blocks = np.select([bad + right == 0, bad == 0, right > 0, wrong > 0], ["-", ".", tenths, "X"], "?")
    heading = f"  overview in blocks of {high} x {wide} (1 to 9: tenths of the block that are wrong)"
    return [heading, *_map_rows(blocks, rows * width, shape)]


def _map_rows(marks: Array, starts: Array, shape: tuple[int, ...]) -> list[str]:
    """Each row in eights, after the index of its first element."""
    labels = [str(list(_index(start, shape))) for start in starts]
    eights = (" ".join("".join(row[start : start + 8]) for start in range(0, len(row), 8)) for row in marks)
    return [f"    {label:>{max(map(len, labels))}} {row}".rstrip() for label, row in zip(labels, eights, strict=True)]
