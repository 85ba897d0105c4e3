"""A kernel of probes, and its check against the instructions' meanings."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np

from lanewise.execute.compare import Wrong, check_bits
from lanewise.execute.device import Device
from lanewise.execute.outputs import bits
from lanewise.kernels.operations.ptx.rows import UNSIGNED
from lanewise.kernels.ptx_sweeps.edges import column, edges
from lanewise.kernels.ptx_sweeps.probes import PARAMETERS, Leaf, Probe, carrier
from lanewise.kernels.template import Template
from lanewise.kernels.types import F32, F64, PRED, U16, U32, U64, Type
from lanewise.model.arguments import Array, Out
from lanewise.model.capabilities import Capabilities, Needs

_THREADS = 128
_PROBES_SHOWN = 40
_PROBES_TOGETHER = 12  # between two barriers. With none, ptxas takes half as long again to schedule the loads.
_CONSTRAINTS = {U16: "h", U32: "r", U64: "l", F32: "f", F64: "d"}
_SCALARS = [(type, edge) for type in _CONSTRAINTS for edge in PARAMETERS]


class SweepKernel(Template):
    """Its probes are made only when it is built or run, so that collecting its case costs next to nothing."""

    def __init__(
        self, subject: str, needs: Needs, probes: Callable[[Capabilities], Iterable[Probe]], *, rows: int, cost: int
    ) -> None:
        """`subject` tells it from other sweeps. Each probe is tried on as many `rows` of operands."""
        super().__init__("composed/ptx_sweep", needs, cost=cost, dialects=("cuda",), subject=subject, rows=rows)
        self._probes, self._rows = probes, rows
        self.parameters |= {"layout_for": self.layout_for, "scalars": _SCALARS, "constraints": _CONSTRAINTS}

    def check(self, device: Device) -> None:
        """A failure names the instructions and the operands of the wrong results."""
        __tracebackhide__ = True
        layout = self.layout_for(device._capabilities)
        scalars = [edges(type, False)[edge] for type, edge in _SCALARS]
        out = Out((len(layout.probes), self._rows), layout.word.dtype)
        (actual,) = device.launch(self, layout.table(), out, *scalars, groups=self._rows // _THREADS, threads=_THREADS)
        results, expected = layout.results(actual), layout.expected()
        try:
            check_bits(results, expected, locate=lambda index: layout.describe(*index))
        except Wrong as failure:
            failure.detail += layout.summary(results, expected)
            raise

    def layout_for(self, device: Capabilities) -> "Layout":
        """Of the probes that `device` can run."""
        return Layout(self._probes(device), self._rows)


class Layout:
    """Where each probe's operands and result are.

    Thread t gives probe k row t + k of the columns. Since no two probes load from one address, they share no
    instruction, and each producer has its consumer as its only use.
    """

    def __init__(self, probes: Iterable[Probe], rows: int) -> None:
        self.probes, self._rows = list(probes), rows
        loaded = (leaf for probe in self.probes for leaf in _leaves(probe) if leaf.origin == "loaded")
        self._columns = {leaf: at for at, leaf in enumerate(dict.fromkeys(loaded))}
        self._length = rows + len(self.probes)
        self.word = UNSIGNED[max(16, *(probe.operation.result.bits for probe in self.probes))]

    def table(self) -> Array:
        """Each column, with 64 bits for each element."""
        return np.array([np.resize(bits(self._values(leaf)), self._length) for leaf in self._columns], np.uint64)

    def lines(self) -> Iterator[str]:
        """The instructions, a probe to a line. %0 and %1 point at the thread's first operand and result."""
        yield "{ .reg .b64 in, out; cvta.to.global.u64 in, %0; cvta.to.global.u64 out, %1;"
        for number, probe in enumerate(self.probes):
            steps: list[str] = []
            result, size = self._spell(probe, number, "r", steps), probe.operation.result.bits
            if probe.operation.result is PRED:
                steps.append(f".reg .b16 flag; selp.b16 flag, 1, 0, {result};")
                result, size = "flag", 16
            address = f"out+{number * self._rows * self.word.dtype.itemsize}"
            yield f"{{ {' '.join(steps)} st.global.b{size} [{address}], {result}; }}"
            if number % _PROBES_TOGETHER == _PROBES_TOGETHER - 1:
                yield "bar.sync 0;"
        yield "}"

    def expected(self) -> Array:
        """Each probe's results, as bits."""
        expected = np.empty((len(self.probes), self._rows), self.word.dtype)
        with np.errstate(all="ignore"):
            for number, probe in enumerate(self.probes):
                expected[number] = _comparable(np.roll(self._evaluate(probe), -number))
        return expected

    def results(self, actual: Array) -> Array:
        """What each probe stored, without the rest of its word."""
        results = np.empty(actual.shape, self.word.dtype)
        for number, probe in enumerate(self.probes):
            type = U16 if probe.operation.result is PRED else probe.operation.result
            results[number] = _comparable(actual[number].astype(f"u{type.dtype.itemsize}").view(type.dtype))
        return results

    def describe(self, number: int, thread: int) -> str:
        """As "add.sat.s32(add.u32(loaded 0x7fffffff, immediate 0x2), immediate 0x3)"."""

        def text(node: Leaf | Probe) -> str:
            if isinstance(node, Leaf):
                return f"{node.origin} {bits(self._values(node))[(thread + number) % self._rows]:#x}"
            return f"{node.operation.name.removeprefix('ptx.')}({', '.join(map(text, node.operands))})"

        return text(self.probes[number])

    def summary(self, results: Array, expected: Array) -> str:
        """An example from each wrong probe, since the first few wrong elements are all of one."""
        wrong = results != expected
        numbers = np.flatnonzero(wrong.any(axis=1))
        lines = ["", f"  {len(numbers)} of {len(self.probes)} probes are wrong"]
        for number in numbers[:_PROBES_SHOWN]:
            at = number, wrong[number].argmax()
            lines.append(f"    {self.describe(*at)} is {expected[at]:#x}, not {results[at]:#x}")
        return "\n".join(lines)

    def _values(self, leaf: Leaf) -> Array:
        if leaf.origin == "loaded":
            return column(leaf.type, leaf.halves, leaf.number, self._rows)
        return np.full(self._rows, edges(leaf.type, leaf.halves)[leaf.number])

    def _evaluate(self, node: Leaf | Probe) -> Array:
        if isinstance(node, Leaf):
            return self._values(node)
        operands = zip(node.operands, node.operation.operands, strict=True)
        return node.operation.meaning(*(self._evaluate(each).view(type.dtype) for each, type in operands))

    def _spell(self, probe: Probe, number: int, name: str, steps: list[str]) -> str:
        """Adds the steps that leave the result in the register `name`."""
        operation, operands = probe.operation, []
        for place, node in enumerate(probe.operands):
            register = f"{name}{place}"
            if isinstance(node, Probe):
                self._spell(node, number, register, steps)
            elif node.origin == "immediate" and place not in operation.registers_only:
                register = _literal(node)
            else:
                steps += [_declared(node.type, register), self._fetched(node, number, register)]
            operands.append(register)
        steps += [_declared(operation.result, name), operation.spell("ptx", operands, name)]
        return name

    def _fetched(self, leaf: Leaf, number: int, register: str) -> str:
        if leaf.origin == "immediate":
            return f"mov.b{leaf.type.bits} {register}, {_literal(leaf)};"
        if leaf.origin == "parameter":
            return f"mov.b{leaf.type.bits} {register}, %{2 + _SCALARS.index((carrier(leaf.type), leaf.number))};"
        address = f"[in+{8 * (self._columns[leaf] * self._length + number)}]"
        if leaf.type is PRED:
            return f"{{ .reg .b32 word; ld.global.b32 word, {address}; setp.ne.b32 {register}, word, 0; }}"
        return f"ld.global.b{leaf.type.bits} {register}, {address};"


def _leaves(node: Leaf | Probe) -> list[Leaf]:
    return [node] if isinstance(node, Leaf) else [leaf for each in node.operands for leaf in _leaves(each)]


def _declared(type: Type, register: str) -> str:
    return f".reg .{'pred' if type is PRED else f'b{type.bits}'} {register};"


@cache
def _literal(leaf: Leaf) -> str:
    values = edges(leaf.type, leaf.halves)
    if leaf.type.is_integer:
        return str(values[leaf.number])
    return f"0{_CONSTRAINTS[leaf.type]}{bits(values)[leaf.number]:0{leaf.type.bits // 4}X}"


def _comparable(values: Array) -> Array:
    """Their bits. Every NaN has them all set."""
    words = bits(values)
    return np.where(np.isnan(values), words | ~words, words) if values.dtype.kind == "f" else words
