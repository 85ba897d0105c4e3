"""Shows how far `lanewise run` has come, in place of pytest's letter for each of many thousand cases."""

from collections.abc import Mapping

import pytest

from lanewise.model import plain
from lanewise.model.capabilities import Capabilities
from lanewise.results.summary import Summary
from lanewise.results.ticker import Ticker, banner


class Progress:
    """A line that is kept up to date."""

    def __init__(self, session: pytest.Session, summary: Summary) -> None:
        self._session = session
        self._summary = summary
        self._terminal: pytest.TerminalReporter | None = session.config.pluginmanager.get_plugin("terminalreporter")
        self._ticker = Ticker(live=bool(self._terminal and self._terminal.isatty))
        self._finished = 0

    def announce(self, devices: Mapping[str, Capabilities]) -> None:
        for name, device in devices.items():
            if self._terminal:
                self._terminal.write_line(plain.line(banner(name, device)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if not isinstance(report, pytest.TestReport) or (report.passed and report.when != "call"):
            return None
        if hasattr(report, "wasxfail"):
            return "xfailed" if report.skipped else "xpassed", "", ""
        return "error" if report.failed and report.when != "call" else report.outcome, "", ""

    def pytest_runtest_logfinish(self) -> None:
        self._finished += 1
        text = self._ticker.text(self._line_after, last=self._finished == self._session.testscollected)
        if text and self._terminal:
            self._terminal.write(text, flush=True)

    def _line_after(self, seconds: float) -> str:
        total = self._session.testscollected
        counts = self._summary.tally
        return f"[{100 * self._finished // max(total, 1):3}%] {self._finished}/{total} in {seconds:.0f} s: {counts}"
