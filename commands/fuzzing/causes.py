"""What a reduced program says of its bug: a name that its duplicates share, and a pattern by which to spot them."""

import hashlib
import re
from collections.abc import Container, Iterator

from lanewise.kernels.fuzz.known_pattern import CONSTANT, FOLDED, Flow
from lanewise.kernels.fuzz.program import Program, Statement, walk
from lanewise.kernels.operations import Operation

# Those that make another instruction of it. Types, comparisons, roundings and selectors only make a variant.
_MODIFIERS = ("sat", "relu", "cc", "hi", "wide", "pack", "xorsign", "shiftamt")
_FLOAT = re.compile(r"\.b?f\d\d")
_COPIES = ("cast", "mov", "fmov")  # the reducer's way to say "any use of this value"
_MOST_WORDS = 6
_MOST_STEPS, _MOST_CONDITIONS = 5, 3


def form(operation: Operation) -> str:
    """Its name without widths, signedness and the like: `add_sat` for ptx.add.sat.s32, and `fadd` for ptx.add.f16."""
    if not operation.name.startswith("ptx."):
        return operation.family
    _, instruction, *rest = operation.name.split(".")
    kept = [word for word in _MODIFIERS if word in rest and operation.group != "compare"]
    return "f" * bool(_FLOAT.search(operation.name) and instruction != "fma") + "_".join([instruction, *kept])


def cause_of(program: Program) -> str:
    """The forms that the reducer could not do without, and after several a digest of which feeds which.

    It does not tell inputs, parameters and constants apart, nor how a constant is computed, unless all is constant.
    """
    flow = Flow(program)
    forms = {each.name: form(each.operation) for each in _working(flow)}
    forms = {name: its for name, its in forms.items() if its not in _COPIES} or forms
    links = {(forms[source], forms[name]) for name in forms for source in _sources(flow, name, forms)}
    words = ["folded"] * (forms.keys() <= flow.folded) + sorted(set(forms.values()))
    digest = hashlib.sha256(repr((words, sorted(links))).encode()).hexdigest()[:4]
    return "_".join([*words[:_MOST_WORDS], *[digest] * (len(forms) > 1)])


def pattern_of(program: Program) -> str | None:
    """The text of a pattern that it holds, unless it is too long to be met again."""
    flow = Flow(program)
    if len(working := _working(flow)) > _MOST_STEPS:
        return None
    labels: dict[object, str] = {}
    steps: list[str] = []
    for each in working:
        conditions = [labels[source] for source in map(flow.source, each.operands) if source in labels]
        conditions += [
            f"{CONSTANT}|{FOLDED}"
            for operand in each.operands
            if operand not in labels and flow.kind(operand) in (CONSTANT, FOLDED)
        ]
        around = [outer.name for outer in working if outer.name in labels and each in walk((outer,))]
        conditions = [*conditions[:_MOST_CONDITIONS], *(f"in:{labels[name]}" for name in around[-1:])]
        labels[each.name] = "abcde"[len(steps)]
        steps.append(" ".join([labels[each.name], "=", each.operation.name, *conditions]))
    return "; ".join(steps)


def _working(flow: Flow) -> list[Statement]:
    """Without the statements that only make constants for others, unless those others compute nothing."""
    statements = flow.program.statements
    rest = [each for each in statements if each.name not in flow.folded]
    computes = any(not each.blocks and form(each.operation) not in _COPIES for each in rest)
    return rest if computes else list(statements)


def _sources(flow: Flow, name: str, wanted: Container[str]) -> Iterator[str]:
    """The `wanted` statements that feed this one, directly or through others that are not."""
    seen, waiting = {name}, [name]
    while waiting:
        for source in flow.feeders[waiting.pop()]:
            if source not in seen:
                seen.add(source)
                if source in wanted:
                    yield source
                else:
                    waiting.append(source)
