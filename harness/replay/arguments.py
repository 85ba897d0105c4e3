"""A launch's arguments and buffers, as a replay folder stores them. docs/results.md has the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from lanewise.execute.outputs import Call
from lanewise.model.arguments import Array
from lanewise.model.binding import Address, Buffer, Value
from lanewise.model.interface import Passed, PendingStruct, TensorMap


class RecordedArguments:
    """Their entries in replay.json, and the arrays of inputs.npz and outputs.npz."""

    def __init__(self, call: Call) -> None:
        assert call.launch
        self.inputs: dict[str, Array] = {}
        self.outputs: dict[str, Array] = {}
        self._call, self._before = call, call.launch.memory
        self._unlisted = dict.fromkeys(call.arguments.buffers)
        pairs = enumerate(zip(call.arguments.values, call.launch.arguments, strict=True), 1)
        self.arguments = [self._argument(f"argument{position}", *pair) for position, pair in pairs]
        # Those that only an offset or a struct leads to.
        self.other_buffers = [self._buffer(f"buffer{number}", each) for number, each in enumerate(self._unlisted, 1)]

    @property
    def fits_format_1(self) -> bool:
        return not any(each["role"] in ("null", "pointer", "struct") for each in self.arguments)

    def _argument(self, name: str, value: Value, passed: Passed) -> dict[str, Any]:
        if isinstance(value, Address):
            if value.offset == 0 and value.buffer in self._unlisted:
                del self._unlisted[value.buffer]
                return self._buffer(name, value.buffer)
            return {"name": name, "role": "pointer", "dtype": str(value.dtype), "shape": value.shape, "offset": passed}
        if isinstance(passed, PendingStruct):
            self.inputs[name] = np.frombuffer(passed.octets, np.uint8)
            return {"name": name, "role": "struct", "pointers": passed.pointers}
        if isinstance(value, np.generic):
            self.inputs[name] = np.frombuffer(value.tobytes(), value.dtype)
            return {"name": name, "role": "scalar", "dtype": str(value.dtype)}
        if isinstance(value, TensorMap):
            return {"name": name, "role": "tensor_map", "plan": asdict(value)}
        return {"name": name, "role": "null"}

    def _buffer(self, name: str, buffer: Buffer) -> dict[str, Any]:
        start, end = self._call.span_of[buffer]
        if buffer.role != "out":
            self.inputs[name] = np.ndarray(buffer.shape, buffer.dtype, self._before, start)
        if buffer.role != "in" and self._call.after:
            self.outputs[name] = np.ndarray(buffer.shape, buffer.dtype, self._call.after, start)
        place = {"shape": buffer.shape, "offset": start, "bytes": end - start}
        return {"name": name, "role": buffer.role, "dtype": str(buffer.dtype), **place}
