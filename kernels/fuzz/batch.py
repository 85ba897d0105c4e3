"""Several PTX programs as one kernel, which takes half as long to assemble, and only one launch.

Each program has a row of the grid to itself, and its own part of one input buffer and one output buffer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lanewise.build.batches import BATCH_COST
from lanewise.execute.compare import Wrong, assert_exact
from lanewise.execute.device import Device
from lanewise.execute.explain import WRONG
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel, inputs_of, parameters_of
from lanewise.kernels.fuzz.program import GROUPS, THREADS, passed_as, stored_as
from lanewise.kernels.fuzz.ptx_body import indented, ptx_body
from lanewise.kernels.fuzz.ptx_kernel import module_header
from lanewise.kernels.template import Template
from lanewise.model.arguments import Array, InOut
from lanewise.model.capabilities import Capabilities, Needs
from lanewise.model.errors import Failure
from lanewise.model.kernel import Source
from lanewise.model.stages import PTX

MERGED = 8  # programs in a kernel. With many more, ptxas is slower for each.
_COUNT = GROUPS * THREADS
_MOST_STATIC_BYTES = 48 << 10  # of a kernel's shared memory


@dataclass(frozen=True)
class Member:
    """A program, and the seed of its inputs."""

    kernel: ProgramKernel
    seed: str

    @property
    def compared(self) -> int:
        """How many elements its outputs have."""
        return _COUNT * len(self.kernel.program.outputs)


class MergedKernel(Template):
    """It takes the inputs, the outputs, and then each member's parameters."""

    def __init__(self, members: Sequence[Member]) -> None:
        """The device must be able to run each of `members`."""
        self.members = members
        names = " ".join(member.kernel.name for member in members)
        super().__init__("fuzz/merged", Needs(), cost=BATCH_COST // 16, dialects=(PTX,), members=names)
        self._places: list[dict[str, str]] = []  # of each member's arrays
        self._ends: list[int] = []  # of each member's outputs, in bytes
        read = written = 0
        for program in (member.kernel.program for member in members):
            self._places.append(places := {})
            for name, type in program.inputs:
                places[name], read = f"inputs+{read}", read + _COUNT * passed_as(type).dtype.itemsize
            for name in program.outputs:
                size = _COUNT * stored_as(program.types[name]).dtype.itemsize
                places[name], written = f"outputs+{written}", written + size
            self._ends.append(written)

    def check(self, device: Device, seed: str) -> None:
        """Each member has a seed of its own, so `seed` is not used."""
        __tracebackhide__ = True
        inputs: list[Array] = []
        outputs: list[Array] = []
        parameters: list[np.generic] = []
        for member in self.members:
            program = member.kernel.program
            own = inputs_of(program, member.seed)
            inputs += [own[name].astype(passed_as(type).dtype, copy=False) for name, type in program.inputs]
            outputs += interpret(program, own, GROUPS)
            parameters += parameters_of(program).values()
        expected = _words(outputs)
        # Every bit starts wrong, so that a lost store shows, however narrow.
        given, grid = _words(inputs or [np.zeros(1, np.uint32)]), (GROUPS, len(self.members))
        (actual,) = device.launch(self, given, InOut(~expected), *parameters, groups=grid, threads=THREADS)
        assert_exact(actual, expected)

    def wrong_members(self, failure: Failure | None) -> list[int]:
        """The places of those whose outputs were wrong. A failure of another kind names none."""
        if not (isinstance(failure, Wrong) and failure.difference):
            return []
        offsets = 4 * np.flatnonzero(failure.difference.marks >= WRONG)
        return sorted(set(np.searchsorted(self._ends, offsets, side="right").tolist()))

    def _unmet_by(self, device: Capabilities) -> str | None:
        if sum(member.kernel.program.shared_bytes for member in self.members) > _MOST_STATIC_BYTES:
            return "its programs have too much shared memory for one kernel"
        return super()._unmet_by(device)

    def _source(self, device: Capabilities, arch: str) -> Source:
        functions: list[str] = []
        declared = [".param .u64 p_inputs", ".param .u64 p_outputs"]
        lines = [".reg .b64 inputs, outputs;", ".reg .b32 row;", ".reg .pred other;", "mov.u32 row, %ctaid.y;"]
        for buffer in ("inputs", "outputs"):
            lines += [f"ld.param.u64 {buffer}, [p_{buffer}];", f"cvta.to.global.u64 {buffer}, {buffer};"]
        for row, (member, places) in enumerate(zip(self.members, self._places, strict=True)):
            program = member.kernel.program
            parameters = {name: f"p{row}_{name}" for name, _, _ in program.parameters}
            declared += [f".param .{passed_as(type)} {parameters[name]}" for name, type, _ in program.parameters]
            body = ptx_body(program, f"{self.name}_{row}", places, parameters)
            functions += map(str, body.functions)
            lines += [f"setp.ne.u32 other, row, {row};", f"@other bra after_{row};"]
            lines += ["{", *body.lines, "}", "ret;", f"after_{row}:"]
        head = f".visible .entry {self.name}({', '.join(declared)})"
        text = "\n".join([*functions, head, "{", *indented([*lines, "ret;"]), "}", ""])
        return Source(PTX, arch, self.name, text, (module_header(device, arch),), self._flags(device))


def _words(arrays: Sequence[Array]) -> Array:
    return np.frombuffer(b"".join(array.tobytes() for array in arrays), np.uint32)
