"""Which kernels a test launches, as far as can be told without running it."""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType

import pytest

from lanewise.cases import Parameters
from lanewise.kernel import Kernel


def parameters_of(item: pytest.Item) -> Parameters | None:
    """Those of a built-in case."""
    case = item.callspec.params.get("case") if hasattr(item, "callspec") else None
    return case if isinstance(case, Parameters) else None


def kernels_of(item: pytest.Function) -> list[Kernel]:
    """Those in its parameters, and in the globals that it, its module's fixtures or their helpers name."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if own := [case.kernel for case in parameters if isinstance(case, Parameters)]:
        return list(own)
    fixtures = [vars(item.module).get(name) for name in item.fixturenames]
    pending: list[object] = [*fixtures, item.cls and list(vars(item.cls).values()), item.function, *parameters]
    seen: dict[int, object] = {}
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list | tuple | set | frozenset):
            pending += value
        elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
            sibling = function.__name__.startswith("test") and value is not item.function
            if function.__globals__ is vars(item.module) and not sibling:
                pending += (function.__globals__.get(name) for name in _names(function.__code__))
    return [value for value in seen.values() if isinstance(value, Kernel)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
