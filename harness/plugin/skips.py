"""Skips that would otherwise go unseen: modules dropped at collection, and a plain pytest run that only skips."""

from collections.abc import Generator

import pytest

from lanewise.plugin.identity import suites_root
from lanewise.plugin.phases import reason_of


class DroppedModules:
    """Notes each module or folder that skips as it is imported, as with `pytest.importorskip`."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}  # by the id that the ids of its cases would begin with

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.skipped and not collector.nodeid.startswith(tuple(collector.config.option.deselect or ())):
            path, separator, rest = collector.nodeid.partition("::")
            if root := suites_root(collector.path):
                path = collector.path.relative_to(root).as_posix()
            self.reasons[(path or collector.path.name) + separator + rest] = reason_of(report)
        return report


class OnlySkips:
    """Learns from the reports whether every test skipped, with or without a device."""

    def __init__(self) -> None:
        self._so_far = True
        self._skipping: set[str] = set()  # tests that are not yet torn down
        self._lacking: str | None = None

    def note(self, report: pytest.TestReport) -> None:
        """Take in one phase of a test."""
        ran_as_xfail = not getattr(report, "wasxfail", "[NOTRUN]").startswith("[NOTRUN]")
        if report.when == "teardown":
            self._so_far &= report.nodeid in self._skipping
            if getattr(report, "lanewise_lacks_capability", False):
                self._lacking = self._lacking or report.lanewise_case["reason"]
        if report.when != "teardown" and report.skipped and not ran_as_xfail:
            self._skipping.add(report.nodeid)
        else:
            self._skipping.discard(report.nodeid)

    @property
    def for_want_of(self) -> str | None:
        """If every test skipped: the first reason for which Lanewise skipped one, for want of a capability."""
        return self._lacking if self._so_far else None
