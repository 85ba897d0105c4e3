"""The pytest plugin. Every pytest run on the machine loads this file, so it imports next to nothing,
relies on nothing private to pytest, and wakes the rest only for a test that uses one of its fixtures.

PYTEST_DONT_REWRITE: `lanewise run` has imported this before pytest starts.
"""

import argparse
from collections.abc import Generator
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

from lanewise.model.options import CHAIN_OPTIONS, RUN_OPTIONS, plugin_help

if TYPE_CHECKING:
    import numpy as np

    from lanewise.execute.device import Device
    from lanewise.plugin.runner import Runner

# Only our `device` asks for this fixture, which is how our tests are told from those with another `device`.
OUR_DEVICE = "_lanewise_device"
_RUNNER = "lanewise-runner"
# Options that only a run meant for Lanewise has.
_ASKING = ("command", "device", "out", *CHAIN_OPTIONS, "prebuilt", "shard", "each_device")


class _DeviceFixture:
    @pytest.fixture(name=OUR_DEVICE)
    def our_device(self, request: pytest.FixtureRequest) -> "Device":
        return runner_of(request.config).protocol.device_for(request.node)

    @pytest.fixture
    def device(self, _lanewise_device: "Device") -> "Device":
        """The `Device` under test. If the run has several devices, the test runs once on each.

        A fixture named `device` in a `conftest.py` overrides this fixture. Another plugin's `device` also overrides it,
        unless the run has an option such as `--lw-device` or `--lw-out`.
        """
        return _lanewise_device


class _RngFixture:
    @pytest.fixture
    def rng(self, request: pytest.FixtureRequest) -> "np.random.Generator":
        """A `numpy.random.Generator` that is seeded from the case's id and `--seed`.

        A case receives the same numbers on every device, on every worker and in every run with the same seed.
        """
        from lanewise.plugin.identity import case_id, generator

        return generator(case_id(request.node), request.config.option.lw_seed or 0)


class _CaseWatcher:
    """An xdist controller collects nothing, so it learns of Lanewise's cases from their reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._reports: list[pytest.TestReport] = []  # up to that of the first case

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self._config.pluginmanager.has_plugin(_RUNNER):
            self._reports.append(report)
            if hasattr(report, "lanewise_case"):
                runner_of(self._config).join_late(self._reports)


class _Refusal:
    """Raised during collection, a usage error would be blamed on a test's file."""

    def __init__(self, error: pytest.UsageError) -> None:
        self._error = error

    def pytest_collection_modifyitems(self) -> None:
        raise self._error


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanewise", "Lanewise, for tests that use its device fixture")
    for name, settings in RUN_OPTIONS.items():
        group.addoption(f"--lw-{name}", **settings | {"help": plugin_help(name)})
    group.addoption("--lw-command", help=argparse.SUPPRESS)  # the request of `lanewise run`, as JSON


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "requires(backend, min_arch, sub_group_size, shared_bytes, features, compiler): "
        "skip the test on devices that do not meet these requirements (only with Lanewise's device fixture)",
    )
    asked_for = is_asked_for(config)
    # Other plugins use these names too. Ours take their place only in a run that asks for Lanewise.
    taken = set() if asked_for else _names_in_plugins(config)
    for name, fixtures in (("device", _DeviceFixture), ("rng", _RngFixture)):
        if name not in taken:
            config.pluginmanager.register(fixtures(), f"lanewise-{name}")
    if asked_for:
        runner_of(config)
    elif config.getoption("dist", "no") != "no":
        config.pluginmanager.register(_CaseWatcher(config))


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    yield  # so that the device comes last in an id
    # Another hook may just have made `device` a parameter. pytest has no public way to ask, so this asks gently.
    replaced = any("device" in getattr(call, "params", ()) for call in getattr(metafunc, "_calls", ()))
    if OUR_DEVICE in metafunc.fixturenames and not replaced:
        try:
            runner_of(metafunc.config).parametrize(metafunc)
        except pytest.UsageError as error:
            metafunc.config.pluginmanager.register(_Refusal(error))


def is_asked_for(config: pytest.Config) -> bool:
    """Whether the run is meant for Lanewise."""
    return any(getattr(config.option, f"lw_{name}") for name in _ASKING)


def _names_in_plugins(config: pytest.Config) -> set[str]:
    """The fixtures of installed plugins. A conftest's need no care: they override any plugin's."""
    names = set()
    for plugin in config.pluginmanager.get_plugins():
        is_module = isinstance(plugin, ModuleType)
        if not (is_module and plugin.__name__.endswith("conftest")):
            members = vars(plugin if is_module else type(plugin)).values()
            names |= {getattr(each, "name", "") for each in members if type(each) is type(_RngFixture.rng)}
    return names


def runner_of(config: pytest.Config) -> "Runner":
    """It is made when it is first wanted."""
    runner: Runner | None = config.pluginmanager.get_plugin(_RUNNER)
    if runner is None:
        from lanewise.plugin.opening import Opening

        opening = Opening(config)
        from lanewise.plugin import runner as module  # while the devices start

        config.pluginmanager.register(runner := module.Runner(config, opening), _RUNNER)
    return runner
