"""Writes the results, and gives the run its summary and exit code. There is one, however many workers."""

import os
from collections.abc import Callable, Generator

import pytest

from lanewise.build import packs
from lanewise.errors import ExitCode
from lanewise.plugin.progress import Progress
from lanewise.plugin.settings import Settings, usage_errors
from lanewise.replay.folder import REPLAYS, clear_replays
from lanewise.results.file import ResultsWriter
from lanewise.results.records import Case, Status
from lanewise.results.summary import Summary
from lanewise.results.waivers import idle_waivers
from lanewise.runtime.discovery import Selection, static_target

_FAILURES_IN_FULL = 20


class Recorder:
    def __init__(self, config: pytest.Config, settings: Settings, selection: Callable[[], Selection]) -> None:
        self._config = config
        self._settings = settings
        self._selection = selection
        self._summary = Summary()
        self._writer: ResultsWriter | None = None
        self._pack: packs.PackWriter | None = None
        self._progress: Progress | None = None
        self._began = False
        self._finished = 0
        self._other_failures: set[str] = set()  # tests that failed, and have no result line to say so
        self._verdict = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self._settings.out:
            with usage_errors():
                beside = [REPLAYS, *[packs.NAME] * bool(self._settings.build_for)]
                self._writer = ResultsWriter(self._settings.out, overwrite=self._settings.overwrite, beside=beside)
        if self._settings.command and self._config.option.verbose < 0:
            self._progress = Progress(session, self._summary)
            self._config.pluginmanager.register(self._progress)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        selection, settings = self._selection(), self._settings
        if selection.problems and settings.own_exit_codes and not session.testsfailed:
            return True  # run nothing
        if self._progress:
            self._progress.announce(selection)
        if self._writer:
            with usage_errors():
                self._begin_results(self._writer, selection)
        self._began = True
        return None

    def _begin_results(self, writer: ResultsWriter, selection: Selection) -> None:
        settings = self._settings
        option, command, setup = self._config.option, settings.command, settings.setup
        targets = [*command.suites, *command.paths] if command else self._config.args
        writer.begin(
            {connection.name: connection.capabilities for connection in selection.connected},
            command="build" if settings.build_for else "run",
            seed=settings.seed,
            options={
                "strict": settings.strict,
                "timeout": setup.launch_seconds,
                "repeat": settings.repeat,
                "triage": settings.triage,
                "config": str(settings.config.path) if settings.config.path else None,
                "toolchain": settings.toolchain,
                "prebuilt": settings.prebuilt,
                "compiler_options": list((setup.pack or setup).compiler_options),
            },
            selection={
                "tier": settings.tier,
                "targets": [_normalised(target) for target in targets],
                "keyword": option.keyword,
                "marker": option.markexpr,
                "deselected": option.deselect or [],
            },
        )
        clear_replays(writer.path.parent)
        # A device whose own runtime is its compiler could load nothing from a pack.
        if settings.build_for and static_target(settings.build_for)[0].compiler:
            (target,) = selection.connected
            self._pack = packs.PackWriter(writer.path.parent, target.capabilities, setup.compiler_options)

    def join_late(self, first: pytest.TestReport) -> None:
        self._began = True
        self.pytest_runtest_logreport(first)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._finished += report.when == "teardown"
        if (parcel := vars(report).pop("lanewise_parcel", None)) and self._pack:
            self._pack.add(parcel)
        if report.failed:
            self._other_failures.add(report.nodeid)
        if line := getattr(report, "lanewise_case", None):
            self._other_failures.discard(report.nodeid)
            case = Case.from_json(line)
            if self._writer:
                self._writer.add(case)
            self._summary.add(case)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        code, self._verdict = self._judge(session)
        if self._settings.own_exit_codes:
            session.exitstatus = code
        complete = code in (ExitCode.ACCEPTED, ExitCode.FAILED, ExitCode.MISSING)
        if self._pack and complete:
            self._pack.finish()
        elif self._pack:
            self._pack.discard()
            self._pack = None
        if self._writer and not self._began:
            self._writer = None
        elif self._writer:
            if complete:
                others = [f"{len(self._other_failures)} tests that use no device failed"] * bool(self._other_failures)
                cases, exit_code = self._summary.statuses.total(), int(session.exitstatus)
                self._writer.end(cases=cases, exit_code=exit_code, shortfalls=[*self._unmet(), *others])
            self._writer.close()

    def _judge(self, session: pytest.Session) -> tuple[int, str]:
        status, summary = session.exitstatus, self._summary
        if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
            return status, ""
        if not self._began and status != pytest.ExitCode.INTERRUPTED:
            return ExitCode.MISSING, "\n".join(
                [*self._selection().problems, "NOT RUN: a required device or compiler is missing"]
            )
        if status == pytest.ExitCode.INTERRUPTED or self._finished < session.testscollected:
            return ExitCode.INCOMPLETE, f"INCOMPLETE: {self._finished} of {session.testscollected} tests finished"
        if status == pytest.ExitCode.NO_TESTS_COLLECTED:
            return status, "NOT RUN: no case was selected"
        if status != pytest.ExitCode.OK or summary.failures:
            failed = f"FAILED: {max(summary.failures, session.testsfailed)} did not pass"
            return ExitCode.FAILED, "\n".join([*self._unmet(), failed])
        if summary.all_skipped:
            fix = "select cases that this device can run, or name another device"
            return ExitCode.MISSING, f"NOT RUN: every case skipped, most with: {summary.commonest_skip}\n  fix: {fix}"
        if unmet := self._unmet():
            return ExitCode.MISSING, "\n".join([*unmet, f"NOT ACCEPTED: {self._settings.config.path} requires more"])
        if self._settings.command and not summary.statuses:
            return ExitCode.MISSING, "NOT RUN: no selected test uses Lanewise's device fixture"
        if summary.statuses and not summary.any_kernel:
            return ExitCode.MISSING, "NOT RUN: no case launched a kernel"
        return (
            ExitCode.ACCEPTED,
            f"ACCEPTED: {summary.statuses[Status.PASS]} passed, {summary.statuses[Status.KNOWN]} known",
        )

    def _unmet(self) -> list[str]:
        devices = {connection.name: connection.capabilities for connection in self._selection().connected}
        return self._settings.require.unmet(devices, self._summary.native_cases())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        failed = terminalreporter.stats.get("failed", [])
        held_back = failed[_FAILURES_IN_FULL:] if self._progress else []
        del failed[len(failed) - len(held_back) :]
        yield
        failed += held_back
        if not self._verdict or not (self._summary.statuses or self._settings.own_exit_codes):
            return
        terminalreporter.section("lanewise")
        notes = [*self._notes(), *([self._verdict] if self._settings.own_exit_codes else [])]
        for line in [*self._summary.lines(), *([""] if self._summary.statuses else []), *notes]:
            terminalreporter.write_line(line)

    def _notes(self) -> list[str]:
        selection = self._selection()
        notes = [f"warning: {warning}" for warning in selection.warnings]
        if not self._summary.all_skipped:
            notes += [f"warning: every case skipped on {device}" for device in self._summary.idle_devices()]
        if self._began and not self._settings.build_for:
            notes += [f"warning: {line}" for line in idle_waivers(self._settings.config.waivers, self._summary.known)]
        if self._settings.build_for and self._began:
            notes.append("No kernel was launched: these results say only that the kernels compile.")
        elif (
            self._began
            and selection.connected
            and not any(connection.capabilities.gpu for connection in selection.connected)
        ):
            notes.append("No GPU was tested: these results are evidence about CPU devices only.")
        if self._pack:
            kernels, size = len(self._pack.kernels), self._pack.path.stat().st_size
            notes.append(f"pack: {self._pack.path} ({kernels} kernels, {size / 1000:.0f} kB)")
        if self._writer:
            notes.append(f"results: {self._writer.path}")
        return notes


def _normalised(target: str) -> str:
    """So that `./tests/` and `tests` are one selection."""
    path, separator, rest = target.partition("::")
    return os.path.normpath(path) + separator + rest
