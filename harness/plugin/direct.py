"""Calls a built-in case's body with none of pytest's phases, where nothing would hear of them.

Those phases cost more than a small kernel's launch. A case that does not plainly pass is handed to pytest with its
exception, and is never run again for that: the second run could pass.
"""

import io
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import pytest

from lanewise.execute.device import Device
from lanewise.plugin import OUR_DEVICE
from lanewise.plugin.identity import generator
from lanewise.plugin.kernels import parameters_of
from lanewise.results.records import Status

_ARGUMENTS = {"device", "rng", "case"}
_FIXTURES = {*_ARGUMENTS, OUR_DEVICE, "request"}
_KNOWN_PACKAGES = ("_pytest", "xdist", "lanewise", "__channelexec__")  # the last is xdist, in a worker
_LISTENING_OPTIONS = ("xmlpath", "setuponly", "setupshow", "trace", "usepdb", "log_file", "log_cli_level", "debug")


@dataclass(frozen=True)
class Ending:
    printed: str
    error: BaseException | None

    def repeat(self) -> None:
        """End a test of pytest's in the same way."""
        __tracebackhide__ = True
        print(self.printed, end="")
        if self.error:
            raise self.error


def nothing_listens(config: pytest.Config) -> bool:
    """Whether no option, plugin or conftest has a use for the phases of a case that passes or skips."""
    option = config.option
    listed = option.verbose >= 0 or option.reportchars != "N" or option.durations is not None
    if listed or option.capture == "no" or any(getattr(option, name, None) for name in _LISTENING_OPTIONS):
        return False
    plugins = config.pluginmanager.get_plugins()
    homes = (plugin.__name__ if isinstance(plugin, ModuleType) else type(plugin).__module__ for plugin in plugins)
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


def call(item: pytest.Function, device: Device, case_id: str, seed: int) -> Ending:
    arguments: dict[str, Any] = {"device": device, "case": parameters_of(item)}
    if "rng" in item.fixturenames:
        arguments["rng"] = generator(case_id, seed)
    error = None
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        try:
            item.function(**arguments)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as raised:
            error = raised
    return Ending(printed.getvalue(), error)


def log_uneventful(config: pytest.Config, nodeid: str, line: dict[str, Any]) -> None:
    """One report for a case that passed or skipped, whose result is `line`."""
    place, skipped = (nodeid.partition("::")[0], None, nodeid), line["status"] == Status.SKIP
    outcome: Literal["skipped", "passed"] = "skipped" if skipped else "passed"
    reason = (place[0], 0, line["reason"]) if skipped else None
    report = pytest.TestReport(nodeid, place, {}, outcome, reason, "call", lanewise_case=line)
    config.hook.pytest_runtest_logreport(report=report)
    config.hook.pytest_runtest_logfinish(nodeid=nodeid, location=place)
    del vars(report)["lanewise_case"]  # pytest keeps every report to the end
