"""Which kernels a test launches, as far as can be told without running it."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType

import pytest

from lanewise.cases import Parameters
from lanewise.model.kernel import Kernel
from lanewise.plugin.identity import chosen_device

_MAY_NOT_RUN = ("skip", "skipif", "xfail")


def parameters_of(item: pytest.Item) -> Parameters | None:
    """Those of a built-in case."""
    case = item.callspec.params.get("case") if hasattr(item, "callspec") else None
    return case if isinstance(case, Parameters) else None


def kernels_of(item: pytest.Function) -> list[Kernel]:
    """Those in its parameters, and in the globals that it, its module's fixtures or their helpers name."""
    if case := parameters_of(item):
        return [case.kernel]
    return _reached(item, [*_parameters(item), *_code_of(item)])


def can_run_twice(item: pytest.Item) -> bool:
    """Whether a first run can be discarded. Subtests are reported at once, and an xfail would always run twice."""
    has_subtests = "subtests" in getattr(item, "fixturenames", ()) or hasattr(getattr(item, "cls", None), "subTest")
    return not (has_subtests or item.get_closest_marker("xfail"))


class Forecast:
    """The kernels of users' tests, to compile ahead. A wrong guess costs only time."""

    def __init__(self) -> None:
        self._searched: set[tuple[object, str | None]] = set()

    def news_of(self, item: pytest.Item) -> list[Kernel]:
        """As `kernels_of`, without the globals that an earlier case of its function has shown."""
        if not isinstance(item, pytest.Function) or any(mark.name in _MAY_NOT_RUN for mark in item.iter_markers()):
            return []  # its kernel may be what the compiler cannot survive
        roots = _parameters(item)
        if (function := (item.function, chosen_device(item))) not in self._searched:
            self._searched.add(function)
            roots += _code_of(item)
        with suppress(Exception):  # a global may be a proxy that raises when it is looked at
            return _reached(item, roots)
        return []


def _parameters(item: pytest.Function) -> list[object]:
    return list(item.callspec.params.values()) if hasattr(item, "callspec") else []


def _code_of(item: pytest.Function) -> list[object]:
    fixtures = [vars(item.module).get(name) for name in item.fixturenames]
    return [item.function, item.cls and list(vars(item.cls).values()), *fixtures]


def _reached(item: pytest.Function, roots: Iterable[object]) -> list[Kernel]:
    pending = deque(roots)
    seen: dict[int, object] = {}
    while pending:
        value = pending.popleft()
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
