"""Sorts a launch's arguments into the buffers that it needs and the values that its kernel gets."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from lanewise.model import dlpack
from lanewise.model.arguments import Argument, Array, InOut, Out, Pointer, Storage, Struct, check_argument, is_storage
from lanewise.model.capabilities import Capabilities
from lanewise.model.interface import ArgumentType, TensorMap
from lanewise.model.python_files import PYTHON_DEVICES


class Buffer:
    """One piece of device memory. `name` says where the launch first mentions it: "argument 2, field 1"."""

    def __init__(self, name: str, given: Storage) -> None:
        self.name = name
        held = given if isinstance(given, Out | InOut) else dlpack.as_numpy(given, name)
        self.role = "out" if isinstance(held, Out) else "inout" if isinstance(held, InOut) else "in"
        # What it starts as; None for poison.
        self.array: Array | None = None if isinstance(held, Out) else held.array if isinstance(held, InOut) else held
        self.shape: tuple[int, ...] = held.shape
        self.dtype: np.dtype[Any] = held.dtype
        self.size = math.prod(self.shape)


class Address(NamedTuple):
    """A pointer to an element of a buffer, or to its end."""

    buffer: Buffer
    offset: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.buffer.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the array that a Python kernel gets for it."""
        return (self.buffer.size - self.offset,) if self.offset else self.buffer.shape


class Record(NamedTuple):
    """A struct's bytes, with zeros in place of its pointers."""

    octets: bytes
    addresses: tuple[tuple[int, Address], ...]  # each with its place among those bytes


Value = np.generic | Address | Record | TensorMap | None


@dataclass(frozen=True)
class Bound:
    """A value for each argument, and the buffers in the order of their first mention."""

    values: tuple[Value, ...] = ()
    buffers: tuple[Buffer, ...] = ()

    @property
    def types(self) -> tuple[ArgumentType, ...]:
        """For a compiler or a driver that goes by them."""
        return tuple(
            ArgumentType(str(value.dtype), value.shape if isinstance(value, Address) else None)
            if isinstance(value, np.generic | Address)
            else ArgumentType("", None)
            for value in self.values
        )

    def unmet_by(self, device: Capabilities) -> str | None:
        """The reason to skip on `device`, or None if it can pass them all."""
        if device.dialects[0] in PYTHON_DEVICES:
            for sort, words in ((NoneType, "null pointers"), (Record, "structs by value")):
                if any(isinstance(value, sort) for value in self.values):
                    return f"needs {words}, which {device.backend} cannot pass"
        return None


def bind(arguments: Sequence[Argument]) -> Bound:
    """Raises TypeError or ValueError for an argument that has no single meaning."""
    named = [(f"argument {position}", argument) for position, argument in enumerate(arguments, 1)]
    for name, argument in named:
        check_argument(name, argument)
    binder = _Binder()
    values = tuple(binder.value(name, argument) for name, argument in named)
    return Bound(values, tuple(binder.buffers))


class _Binder:
    """Each bare mention of an array or an output is a buffer of its own. A Pointer leads into the first."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self._first: dict[int, Buffer] = {}  # these three are by the id of what the test gave
        self._bare: Counter[int] = Counter()
        self._pointed_to: set[int] = set()

    def value(self, name: str, argument: Any) -> Value:
        if isinstance(argument, Struct):
            return self._record(name, argument)
        if isinstance(argument, Pointer):
            buffer = self._buffer(name, argument.buffer, bare=False)
            if not 0 <= argument.offset <= buffer.size:
                raise ValueError(f"{name} points to element {argument.offset} of a buffer of {buffer.size} elements")
            return Address(buffer, argument.offset)
        return Address(self._buffer(name, argument, bare=True), 0) if is_storage(argument) else argument

    def _buffer(self, name: str, given: Storage, *, bare: bool) -> Buffer:
        key = id(given)
        self._bare[key] += bare
        if not bare:
            self._pointed_to.add(key)
        if self._bare[key] > 1 and key in self._pointed_to and isinstance(given, Out | InOut):
            raise ValueError(
                f"{name}: an output that is passed twice becomes two buffers, so a Pointer to it is ambiguous; "
                "to use one buffer, pass a Pointer each time"
            )
        if key in self._first and not (bare and self._bare[key] > 1):
            return self._first[key]
        self.buffers.append(buffer := Buffer(name, given))
        self._first.setdefault(key, buffer)
        return buffer

    def _record(self, name: str, struct: Struct) -> Record:
        octets, addresses = bytearray(struct.size), []
        for place, field_name, field in _leaves(name, struct, 0):
            value = self.value(field_name, field)
            if isinstance(value, Address):
                addresses.append((place, value))
            elif isinstance(value, np.generic):
                octets[place : place + value.itemsize] = value.tobytes()
            elif value is not None:
                raise TypeError(f"{field_name} cannot be part of a Struct")
        return Record(bytes(octets), tuple(addresses))


def _leaves(name: str, struct: Struct, start: int) -> Iterator[tuple[int, str, Argument]]:
    """Each field that is no struct, with its place and its name."""
    for position, (offset, field) in enumerate(zip(struct.offsets, struct.fields, strict=True), 1):
        if isinstance(field, Struct):
            yield from _leaves(f"{name}, field {position}", field, start + offset)
        else:
            yield start + offset, f"{name}, field {position}", field
