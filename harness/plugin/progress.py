"""Shows how far `lanewise run` has come, in place of pytest's letter for each of many thousand cases."""

import time
from collections.abc import Mapping

import pytest

from lanewise.capabilities import Capabilities
from lanewise.results.records import Status
from lanewise.results.summary import Summary

_ON_A_TERMINAL, _IN_A_LOG = 0.1, 10  # seconds between updates


class Progress:
    def __init__(self, session: pytest.Session, summary: Summary) -> None:
        self._session = session
        self._summary = summary
        self._terminal: pytest.TerminalReporter | None = session.config.pluginmanager.get_plugin("terminalreporter")
        self._started = self._shown = time.monotonic()
        self._finished = 0

    def announce(self, devices: Mapping[str, Capabilities]) -> None:
        for name, device in devices.items():
            compiler = f", {device.compiler.name} {device.compiler.version}" if device.compiler else ""
            if self._terminal:
                self._terminal.write_line(f"{name}: {device.model} ({device.target}){compiler}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if not isinstance(report, pytest.TestReport) or (report.passed and report.when != "call"):
            return None
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed", "", ""
        return "error" if report.failed and report.when != "call" else report.outcome, "", ""

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1
        if not (terminal := self._terminal):
            return
        now, total, live = time.monotonic(), self._session.testscollected, bool(terminal.isatty)
        if now - self._shown >= (_ON_A_TERMINAL if live else _IN_A_LOG) or self._finished == total:
            self._shown = now
            counts = ", ".join(f"{count} {status}" for status in Status if (count := self._summary.statuses[status]))
            percent, seconds = 100 * self._finished // max(total, 1), now - self._started
            line = f"[{percent:3}%] {self._finished}/{total} in {seconds:.0f} s: {counts}"
            terminal.write(f"\r{line}" if live else f"{line}\n", flush=True)
