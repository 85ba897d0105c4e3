"""Calls a built-in case's body with none of pytest's phases, where nothing would hear of them.

Those phases cost more than a small kernel's launch.
"""

import io
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from types import ModuleType
from typing import Any, Literal

import pytest

from lanewise.cases import Parameters
from lanewise.execute.device import Device, Skipped
from lanewise.execute.run import Attempt, Body, CaseSpec, run_case
from lanewise.execute.target import Target
from lanewise.model.errors import Unavailable
from lanewise.plugin import OUR_DEVICE
from lanewise.plugin.identity import case_id, generator
from lanewise.plugin.kernels import parameters_of
from lanewise.plugin.phases import show_failure, xfail_waiver
from lanewise.results.records import Status

_ARGUMENTS = {"device", "rng", "case"}
_FIXTURES = {*_ARGUMENTS, OUR_DEVICE, "request"}
_KNOWN_PACKAGES = ("_pytest", "xdist", "lanewise", "__channelexec__")  # the last is xdist, in a worker
_LISTENING_OPTIONS = ("xmlpath", "setuponly", "setupshow", "trace", "usepdb", "log_file", "log_cli_level", "debug")


def nothing_listens(config: pytest.Config) -> bool:
    """Whether no option, plugin or conftest has a use for the phases of a case that passes or skips."""
    option = config.option
    listed = option.verbose >= 0 or option.reportchars != "N" or option.durations is not None
    if listed or option.capture == "no" or any(getattr(option, name, None) for name in _LISTENING_OPTIONS):
        return False
    plugins = config.pluginmanager.get_plugins()  # modules, objects and classes
    homes = (
        plugin.__name__ if isinstance(plugin, ModuleType) else getattr(plugin, "__module__", "")
        for plugin in filter(None, plugins)
    )
    return all(home.partition(".")[0] in _KNOWN_PACKAGES for home in homes)


def need_no_phases(items: Iterable[pytest.Item]) -> bool:
    """Whether each is a built-in case with no marker, and no fixture but ours."""
    one_of_each = {(item.parent, getattr(item, "function", None)): item for item in items}
    return all(
        isinstance(item, pytest.Function)
        and parameters_of(item)
        and not item.cls
        and {OUR_DEVICE, "case"} <= set(item.fixturenames) <= _FIXTURES
        and _ARGUMENTS.isdisjoint(vars(item.module))
        and not any(item.iter_markers())
        for item in one_of_each.values()
    )


def body_of(item: pytest.Item, parameters: Parameters | None, seed: int) -> Body:
    """A built-in case's function, with what pytest would give it."""
    assert isinstance(item, pytest.Function)

    def body(device: Device) -> None:
        random = {"rng": generator(case_id(item), seed)} if "rng" in item.fixturenames else {}
        try:
            item.function(device=device, case=parameters, **random)
        except pytest.skip.Exception as skipped:
            raise Skipped(skipped.msg) from None

    return body


def run(
    item: pytest.Item, case: CaseSpec, target: Target | Unavailable, alone_with: tuple[str, ...] | None, *, strict: bool
) -> tuple[Attempt, list[pytest.TestReport]]:
    """Only a case that fails gets reports."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        attempt = run_case(case, target, body_of(item, parameters_of(item), case.seed or 0), alone_with)
    if isinstance(attempt.error, pytest.xfail.Exception) and not strict:
        attempt.amend(status=Status.KNOWN, waiver=xfail_waiver(str(attempt.error.msg)))
    if not attempt.error:
        return attempt, []
    report = partial(pytest.TestReport, item.nodeid, item.location, {}, "passed")
    call = report(attempt.result.detail, "call", [("Captured stdout call", printed.getvalue())] * bool(printed.tell()))
    show_failure(call, attempt.result, attempt.error)
    return attempt, [call, report(None, "teardown")]


def log_uneventful(config: pytest.Config, nodeid: str, line: dict[str, Any]) -> None:
    """One report for a case that passed or skipped, whose result is `line`."""
    place, skipped = (nodeid.partition("::")[0], None, nodeid), line["status"] == Status.SKIP
    outcome: Literal["skipped", "passed"] = "skipped" if skipped else "passed"
    reason = (place[0], 0, line["reason"]) if skipped else None
    report = pytest.TestReport(nodeid, place, {}, outcome, reason, "call", lanewise_case=line)
    config.hook.pytest_runtest_logreport(report=report)
    config.hook.pytest_runtest_logfinish(nodeid=nodeid, location=place)
    del vars(report)["lanewise_case"]  # pytest keeps every report to the end
