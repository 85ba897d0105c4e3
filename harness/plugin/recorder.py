"""Writes the results, and gives the run its summary and exit code. There is one, however many workers."""

from collections.abc import Generator
from dataclasses import replace
from typing import NoReturn

import pytest

from lanewise.build import packs
from lanewise.model import plain
from lanewise.model.errors import ExitCode
from lanewise.plugin.device_inventory import DeviceInventory
from lanewise.plugin.header import header, inputs
from lanewise.plugin.progress import Progress
from lanewise.plugin.settings import RunOptions, usage_errors
from lanewise.plugin.skips import OnlySkips
from lanewise.results.caveats import caveats
from lanewise.results.disk import CannotWrite
from lanewise.results.file import ResultsWriter
from lanewise.results.folder import PACK, REPLAYS
from lanewise.results.records import Case, Status
from lanewise.results.replay_transfer import write_folder
from lanewise.results.summary import Summary
from lanewise.results.verdict import FIX_FOR_SKIPS, judge, other_failures
from lanewise.results.waivers import idle_waivers
from lanewise.support.registry import static_target

_FAILURES_IN_FULL = 20


class Recorder:
    """Learns of each result from its report."""

    def __init__(self, config: pytest.Config, settings: RunOptions) -> None:
        self._config = config
        self._settings = settings
        self._inventory = DeviceInventory()
        self._summary = Summary()
        self._skips = OnlySkips()
        self._sets_exit_code = settings.own_exit_codes
        self._writer: ResultsWriter | None = None
        self._pack: packs.PackWriter | None = None
        self._progress: Progress | None = None
        self._began = False
        self._finished = 0
        self._other_failures: set[str] = set()  # tests that failed, and have no result line to say so
        self._halted: list[str] = []  # why
        self._verdict = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if out := self._settings.out:
            beside, keep = (
                [REPLAYS, *[PACK] * bool(self._settings.build_for)],
                inputs(self._config, self._settings),
            )
            with usage_errors():
                self._writer = ResultsWriter(out, overwrite=self._settings.overwrite, beside=beside, keep=keep)
            self._config.add_cleanup(self._writer.close)
        if self._settings.command and self._config.option.verbose < 0:
            self._progress = Progress(session, self._summary)
            self._config.pluginmanager.register(self._progress)

    def begin(self, inventory: DeviceInventory) -> bool:
        """Whether the cases are to run."""
        self._inventory = inventory
        if inventory.machine_fault:
            self.halt("\n".join(dict.fromkeys(inventory.problems)))
        if inventory.problems and self._settings.own_exit_codes:
            return False
        if self._progress:
            self._progress.announce(inventory.devices)
        with usage_errors():
            if self._writer:
                self._begin_results(self._writer)
            self._add_dropped_modules()
        self._began = True
        return True

    def warn(self, warning: str) -> None:
        self._inventory.warnings.append(warning)

    def halt(self, why: str) -> NoReturn:
        """End the run as incomplete."""
        self._halted.append(why)
        pytest.exit("the run cannot go on", ExitCode.INCOMPLETE)

    def _begin_results(self, writer: ResultsWriter) -> None:
        settings, devices = self._settings, self._inventory.devices
        writer.begin(devices, **header(self._config, settings, self._inventory))
        # A device whose own runtime is its compiler could load nothing from a pack.
        if settings.build_for and static_target(settings.build_for)[0].loads:
            (target,) = devices.values()
            self._pack = packs.PackWriter(writer.path.parent, target, settings.setup.compiler_options)

    def _add_dropped_modules(self) -> None:
        """Every shard finds them, and the first records them."""
        if not self._settings.shard or self._settings.shard.number == 1:
            for module, reason in self._inventory.dropped.items():
                for name, device in self._inventory.devices.items():
                    self._add(Case(module, name, device.target, Status.SKIP, reason=reason))

    def _add(self, case: Case) -> None:
        if self._writer:
            self._writer.add(case)
        self._summary.add(case)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        try:
            self._record(report)
        except CannotWrite as problem:
            self.halt(str(problem))
        self._finished += report.when == "teardown" or hasattr(report, "lanewise_case")

    def _record(self, report: pytest.TestReport) -> None:
        if (parcel := vars(report).pop("lanewise_parcel", None)) and self._pack:
            self._pack.add(parcel)
        if not self._settings.own_exit_codes:
            self._skips.note(report)
        if report.failed:
            self._other_failures.add(report.nodeid)
        if line := getattr(report, "lanewise_case", None):
            self._other_failures.discard(report.nodeid)
            case = Case.from_json(line)
            if files := vars(report).pop("lanewise_replay", None):
                case = self._with_replay(case, files)
            self._add(case)

    def _with_replay(self, case: Case, files: dict[str, bytes]) -> Case:
        """Its folder has come from another machine."""
        assert self._settings.out
        try:
            write_folder(self._settings.out, str(case.replay), files)
        except (OSError, ValueError) as problem:
            return replace(case, replay=None, detail=f"{case.detail}\nno replay folder: {problem}")
        return case

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        code, self._verdict = self._judge(session)
        if session.exitstatus == pytest.ExitCode.OK and (why := self._skips.for_want_of):
            code, self._sets_exit_code = ExitCode.MISSING, True
            lacking = f"every test skipped, and the device lacks a capability: {plain.line(why)}"
            self._verdict = f"NOT RUN: {lacking}\n  fix: {FIX_FOR_SKIPS}"
        if self._sets_exit_code:
            session.exitstatus = code
        complete = code in (ExitCode.ACCEPTED, ExitCode.FAILED, ExitCode.MISSING)
        if not self._began:
            self._writer = None
        elif complete:
            try:
                # To pytest, a run whose modules were all dropped has no tests. To a diff, it has lost them.
                nothing = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
                self._end_results(int(code if nothing else session.exitstatus))
            except CannotWrite as problem:
                complete, session.exitstatus = False, ExitCode.INCOMPLETE
                self._halted.append(str(problem))
                self._verdict = "INCOMPLETE: the results could not be finished"
        if self._pack and not complete:
            self._pack.discard()
            self._pack = None

    def _end_results(self, exit_code: int) -> None:
        if self._pack:
            self._pack.finish()
        if self._writer:
            shortfalls = [*self._unmet(), *other_failures(others := len(self._other_failures))]
            self._writer.end(
                cases=self._summary.statuses.total(), exit_code=exit_code, shortfalls=shortfalls, other_failures=others
            )

    def _judge(self, session: pytest.Session) -> tuple[int, str]:
        status, summary = session.exitstatus, self._summary
        if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
            return status, ""
        if not self._began and status != pytest.ExitCode.INTERRUPTED:
            problems = dict.fromkeys(self._inventory.problems)
            return ExitCode.MISSING, "\n".join([*problems, "NOT RUN: a required device or compiler is missing"])
        if status == pytest.ExitCode.INTERRUPTED or self._finished < session.testscollected:
            return ExitCode.INCOMPLETE, f"INCOMPLETE: {self._finished} of {session.testscollected} tests finished"
        settings, whole = self._settings, self._inventory.partition
        nothing = status == pytest.ExitCode.NO_TESTS_COLLECTED
        if nothing and not ((whole and whole.tests) or self._inventory.dropped):
            return status, "NOT RUN: no case was selected"
        failed = 0 if nothing or status == pytest.ExitCode.OK else max(session.testsfailed, 1)
        if not (settings.command or summary.statuses or failed or self._unmet()):
            return ExitCode.ACCEPTED, "ACCEPTED: no test uses a device"
        must_launch = () if settings.build_for or settings.shard else self._inventory.devices
        unmet, required_by = self._unmet(), settings.config.path
        code, verdict = judge(summary, failed=failed, unmet=unmet, required_by=required_by, must_launch=must_launch)
        if settings.shard:
            own = verdict.replace("ACCEPTED: ", "", code is ExitCode.ACCEPTED)
            verdict = f"{own}\nSHARD {settings.shard}: only `lanewise merge` gives the verdict on the whole run"
        return code, verdict

    def _unmet(self) -> list[str]:
        return self._settings.require.unmet(self._inventory.devices, self._summary.native_cases())

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        failed = terminalreporter.stats.get("failed", [])
        held_back = failed[_FAILURES_IN_FULL:] if self._progress else []
        del failed[len(failed) - len(held_back) :]
        yield
        failed += held_back
        if not self._verdict or not (self._summary.statuses or self._settings.own_exit_codes or self._halted):
            return
        terminalreporter.section("lanewise")
        notes = [*self._notes(), *self._halted, *([self._verdict] if self._sets_exit_code else [])]
        for line in [*self._summary.lines(), *([""] if self._summary.statuses else []), *notes]:
            terminalreporter.write_line(plain.block(line))

    def _notes(self) -> list[str]:
        devices = self._inventory.devices.values()
        notes = [f"warning: {warning}" for warning in dict.fromkeys(self._inventory.warnings)]
        if not self._summary.all_skipped:
            notes += [f"warning: every case skipped on {device}" for device in self._summary.idle_devices()]
        if self._began and not (self._settings.build_for or self._settings.shard):
            notes += [f"warning: {line}" for line in idle_waivers(self._settings.config.waivers, self._summary.known)]
        if self._settings.build_for and self._began:
            notes.append("No kernel was launched: these results say only that the kernels compile.")
        elif self._began:
            notes += caveats(map(vars, devices))
        if (config := self._settings.config.path) and config.parent in self._config.invocation_params.dir.parents:
            notes.append(f"configuration: {config}")
        if self._pack:
            kernels, size = len(self._pack.kernels), self._pack.path.stat().st_size
            notes.append(f"pack: {self._pack.path} ({kernels} kernel{'s' * (kernels != 1)}, {size / 1000:.0f} kB)")
        if self._writer:
            notes.append(f"results: {self._writer.path}")
        return notes
