"""The counts with which a run ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from lanewise.model import plain
from lanewise.model.errors import Kind
from lanewise.results.coverage import CoverageTally
from lanewise.results.records import Case, Execution, MachineCode, Status

_NAMED = 20
_NOT_APPLICABLE = "n/a"
_MACHINE_CODE: dict[str, str] = {
    MachineCode.FOUND: "contain their instruction",
    MachineCode.EXPANDED: "contain the compiler's expansion of their instruction",
}


class Summary:
    """Keeps counts, and only those cases that it will name."""

    def __init__(self) -> None:
        self.statuses: Counter[Status] = Counter()
        self.tested_devices: set[str] = set()
        self._unjudged = 0  # errors on a simulator
        self._simulated = False
        self._rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._skips: Counter[tuple[str, str]] = Counter()
        self._not_applicable: Counter[tuple[str, str]] = Counter()
        self._coverage = CoverageTally()
        self._machine_code: Counter[str] = Counter()
        self._guests: Counter[tuple[str, str]] = Counter()
        self._any_own = False  # whether the device's compiler alone built some case
        self._failed: list[Case] = []
        self._retried: list[Case] = []
        self._known: dict[str, list[Case]] = defaultdict(list)

    def add(self, case: Case) -> None:
        self.statuses[case.status] += 1
        self._simulated |= case.on_simulator
        self._unjudged += case.on_simulator and case.kind is Kind.ERROR
        row = self._rows[case.device, case.suite]
        row[_NOT_APPLICABLE if case.not_applicable else case.status] += 1
        self._coverage.add(case)
        if case.execution and case.status is not Status.SKIP:
            row[case.execution] += 1
            self._any_own |= case.stages is None
        if tests_its_device(case):
            self.tested_devices.add(case.device)
        if case.stages is not None and case.status is not Status.SKIP:
            self._guests[case.device, case.built_by] += 1
        if case.retried:
            self._retried.append(case)
        if seen := case.machine_code:
            self._machine_code[_MACHINE_CODE.get(case.machine_code_tag, seen)] += 1
        if case.status is Status.SKIP:
            (self._not_applicable if case.not_applicable else self._skips)[case.device, case.reason or ""] += 1
        elif case.waiver:
            self._known[case.waiver_reason].append(case)
        elif case.status is not Status.PASS and len(self._failed) < _NAMED:
            self._failed.append(case)

    @property
    def failures(self) -> int:
        return self.statuses[Status.FAIL] + self.statuses[Status.FLAKY]

    @property
    def all_skipped(self) -> bool:
        return self.statuses.total() == self.statuses[Status.SKIP] > 0

    @property
    def any_kernel(self) -> bool:
        """Whether any case got as far as building one."""
        return any(row[execution] for row in self._rows.values() for execution in Execution)

    @property
    def any_executed(self) -> bool:
        """Whether any case did more than compile."""
        return any(row[each] for row in self._rows.values() for each in Execution if each is not Execution.COMPILED)

    @property
    def only_guests(self) -> list[str]:
        """What built the cases that ran, if the device's compiler built none by itself."""
        return [] if self._any_own else sorted({what for _, what in self._guests})

    @property
    def commonest_skip(self) -> str:
        return (self._skips or self._not_applicable).most_common(1)[0][0][1]

    @property
    def tally(self) -> str:
        """The count of each status, in one line."""
        others = self._not_applicable.total()
        counts = {status: self.statuses[status] - others * (status is Status.SKIP) for status in Status}
        return ", ".join(f"{count} {name}" for name, count in [*counts.items(), (_NOT_APPLICABLE, others)] if count)

    @property
    def known(self) -> list[Case]:
        return [case for cases in self._known.values() for case in cases]

    def native_cases(self) -> Counter[str]:
        """By device."""
        counts: Counter[str] = Counter()
        for (device, _), row in self._rows.items():
            counts[device] += row[Execution.NATIVE]
        return counts

    def idle_devices(self) -> list[str]:
        """Those on which every case skipped."""
        busy = {
            device for (device, _), row in self._rows.items() if row.total() > row[Status.SKIP] + row[_NOT_APPLICABLE]
        }
        return sorted({device for device, _ in self._rows} - busy)

    def lines(self) -> Iterator[str]:
        """For a terminal: control characters are spelt out, and an empty line comes before each section."""
        return map(plain.line, self._lines())

    def _lines(self) -> Iterator[str]:
        if self._rows:
            yield from self._counts()
        if self._machine_code:
            yield from ("", "machine code:")
            yield from (f"  {count:>6}  {seen}" for seen, count in self._machine_code.most_common())
        if self._guests:
            yield from ("", "not built by the device's compiler alone:")
            yield from (f"  {count:>6}  {device}: {what}" for (device, what), count in sorted(self._guests.items()))
        if self._skips:
            yield from ("", "skipped:")
            for (device, reason), count in sorted(self._skips.items(), key=lambda skip: (skip[0][0], -skip[1])):
                yield f"  {count:>6}  {device}: {reason}"
        if others := self._not_applicable.total():
            yield from ("", f"not applicable ({_NOT_APPLICABLE}): {others} skipped as other vendors' cases")
        if coverages := [each for each in self._coverage.coverages() if each.isa]:
            yield ""
            for each in coverages:
                unread = f"; {each.unread_failures} failed cases are in no family" * bool(each.unread_failures)
                yield f"coverage of {each.target}: {each.headline}{unread}"
        for why, cases in self._known.items():
            yield from ("", f"known issue: {why}")
            yield from (f"  {case.device}  {case.id}" for case in cases[:_NAMED])
            yield from _rest(len(cases))
        if self._retried:
            yield from ("", "retried after the device or the compiler was interrupted:")
            yield from (f"  {case.device}  {case.id}  {case.retried}" for case in self._retried[:_NAMED])
            yield from _rest(len(self._retried))
        if self._failed:
            yield from ("", "failed:")
            for case in self._failed:
                flaky = "flaky " * (case.status is Status.FLAKY)
                yield f"  {case.device}  {case.id}  {flaky}{case.kind}: {case.headline}"
                if case.likely_cause:
                    yield f"    likely cause: {case.likely_cause}"
            yield from _rest(self.failures)
        if errors := self._unjudged:
            yield from ("", f"{errors} ended in an error on the simulator, which says nothing about the compiler.")

    def _counts(self) -> Iterator[str]:
        statuses = [status for status in Status if status is not Status.FLAKY or self.statuses[status]]
        columns = [
            *statuses,
            *[_NOT_APPLICABLE] * bool(self._not_applicable),
            *Execution.shown(simulated=self._simulated),
        ]
        rows = dict(sorted(self._rows.items()))
        if len(rows) > 1:
            rows["total", ""] = sum(rows.values(), Counter())
        body = [[*key, *(str(row[column]) for column in columns)] for key, row in rows.items()]
        yield from table([["device", "suite", *columns], *body], text_columns=2)


def tests_its_device(case: Case) -> bool:
    """Whether it launched a kernel, or passed by expecting the compiler to refuse one."""
    if case.execution is Execution.COMPILED:
        return case.status is Status.PASS
    return case.execution is not None and case.status is not Status.SKIP


def table(rows: Sequence[Sequence[str]], *, text_columns: int) -> Iterator[str]:
    """Text to the left, and then numbers to the right."""
    rows = [list(map(plain.line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        align = [str.ljust] * text_columns + [str.rjust] * (len(row) - text_columns)
        yield "  ".join(pad(cell, width) for pad, cell, width in zip(align, row, widths, strict=True)).rstrip()


def _rest(count: int) -> Iterator[str]:
    if count > _NAMED:
        yield f"  and {count - _NAMED} more"
