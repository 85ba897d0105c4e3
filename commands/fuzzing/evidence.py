"""What a reader needs to check a finding by hand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lanewise.commands.fuzzing.trial import Trial
from lanewise.execute.compare import Wrong
from lanewise.execute.explain import WRONG
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel, inputs_of, parameters_of
from lanewise.kernels.fuzz.program import GROUPS, THREADS, Program
from lanewise.kernels.fuzz.ptx_body import ptx_body
from lanewise.model.arguments import Array


@dataclass(frozen=True)
class WrongLane:
    """One thread that went wrong. Its values are their bits, in hexadecimal."""

    group: int
    thread: int
    inputs: dict[str, str]
    output: str
    right: str
    wrong: str

    @classmethod
    def of(cls, kernel: ProgramKernel, seed: str, trial: Trial) -> "WrongLane | None":
        """The first, if the trial failed in its comparison."""
        if not (isinstance(trial.failure, Wrong) and (difference := trial.failure.difference)):
            return None
        at, inputs = int(np.argmax(difference.marks.ravel() >= WRONG)), inputs_of(kernel.program, seed)
        outputs = zip(kernel.program.outputs, interpret(kernel.program, inputs, GROUPS), strict=True)
        name = next(name for name, values in outputs if np.array_equal(values, difference.expected))
        operands = {name: _bits(values, at) for name, values in (inputs | parameters_of(kernel.program)).items()}
        return cls(*divmod(at, THREADS), operands, name, _bits(difference.expected, at), _bits(difference.actual, at))

    def __str__(self) -> str:
        given = ", ".join(f"{name} = {value}" for name, value in self.inputs.items())
        place = f"thread {self.thread} of group {self.group}" + f", with {given}" * bool(given)
        return f"in {place}: {self.output} must be {self.right}, and is {self.wrong}"


@dataclass(frozen=True)
class Evidence:
    """Only a PTX program has instructions and sections."""

    example: WrongLane | None = None
    ptx: str | None = None
    sections: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, kernel: ProgramKernel, seed: str, trial: Trial) -> "Evidence":
        """From the failed trial of a reduced program."""
        sections = dict.fromkeys(each.operation.section for each in kernel.program.statements)
        ptx = instructions(kernel.program) if kernel.program.is_ptx else None
        return cls(WrongLane.of(kernel, seed, trial), ptx, list(filter(None, sections)))

    def lines(self) -> Iterator[str]:
        """For the summary."""
        if self.ptx:
            yield from ("as PTX:", *(f"  {line}" for line in self.ptx.splitlines()))
        if self.example:
            yield str(self.example)
        if self.sections:
            yield f"PTX ISA: {'; '.join(self.sections)}"


def instructions(program: Program) -> str:
    """Its PTX without declarations and addresses. `[x]` is a thread's own element of the input or output x."""
    arrays = {name: f"base+{name}" for name in (*dict(program.inputs), *program.outputs)}
    body = ptx_body(program, "function", arrays, {name: name for name, _, _ in program.parameters})
    lines = [*(line for each in body.functions for line in str(each).splitlines()), *body.lines]
    lines = [
        re.sub(r"\[r_\d+\+([a-zA-Z]\w*)\]", r"[\1]", line) for line in lines if not line.strip().startswith(".reg")
    ]
    kept: list[str] = []
    for line in reversed(lines):  # a numbered register is used only below where it is set
        scratch = re.match(r"(?:mov|mad)\S* (r_\d+),", line)
        if not scratch or any(re.search(rf"\b{scratch[1]}\b", each) for each in kept):
            kept.insert(0, line)
    return re.sub(r"\br_", "", re.sub(r"\br_(?=\d)", "t", "\n".join(kept)))


def _bits(values: Array | np.generic, thread: int) -> str:
    """A parameter is the same in every thread."""
    value = np.ravel(values)[thread if np.ndim(values) else 0]
    return f"0x{value.tobytes()[::-1].hex()}"
