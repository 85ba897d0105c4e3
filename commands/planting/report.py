"""What a self-test prints and writes. Its file has a name and a header of its own, so that no gate takes it."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lanewise.kernels.faults.fault import Outcome
from lanewise.model import plain
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import ExitCode, Kind, UsageError
from lanewise.results.caveats import caveats
from lanewise.results.file import describe_device, format_for
from lanewise.results.folder import FolderLock
from lanewise.results.records import Execution
from lanewise.results.summary import table

NAME = "selftest.jsonl"


@dataclass(frozen=True)
class Trial:
    """What came of one fault on one device."""

    fault: str
    device: str
    outcome: Outcome
    detail: str
    case: str | None = None
    execution: Execution | None = None
    kind: Kind | None = None


class Report:
    """Prints the self-test's trials, and writes them to selftest.jsonl."""

    def __init__(self, out: Path | None, *, overwrite: bool, seed: int) -> None:
        """Checks the folder, but leaves an earlier file alone until `begin`."""
        self.exit_code: ExitCode | None = None  # once it has ended
        self._path = out / NAME if out else None
        self._seed = seed
        self._devices: Mapping[str, Capabilities] = {}
        self._trials: list[Trial] = []
        self._lock = FolderLock(out, NAME) if out else None
        if self._path and self._path.exists() and not overwrite:
            self.close()
            raise UsageError(f"{self._path} contains an earlier self-test; choose another folder, or pass --overwrite")

    def close(self) -> None:
        """Let other commands use the folder."""
        if self._lock:
            self._lock.close()

    def begin(self, devices: Mapping[str, Capabilities], warnings: Sequence[str]) -> None:
        self._devices = devices
        for warning in warnings:
            print(plain.block(f"warning: {warning}"))
        for name, device in devices.items():
            compiler = f", {device.compiler.name} {device.compiler.version}" if device.compiler else ""
            print(plain.line(f"{name}: {device.model} ({device.target}){compiler}"), flush=True)
        described = [describe_device(name, device) for name, device in devices.items()]
        format = format_for(simulated=self._simulated)
        self._write({"type": "selftest", "format": format, "seed": self._seed, "devices": described}, mode="w")

    def add(self, trial: Trial) -> None:
        self._trials.append(trial)
        self._write({"type": "fault", **asdict(trial)})
        said = trial.kind if trial.outcome is Outcome.CAUGHT else trial.detail
        print(plain.block(f"  {trial.outcome:<13}  {trial.device}  {trial.fault}: {said}"), flush=True)

    def end(self) -> None:
        missed = [trial for trial in self._trials if trial.outcome in (Outcome.SURVIVED, Outcome.UNDECIDED)]
        caught = [trial for trial in self._trials if trial.outcome is Outcome.CAUGHT]
        if missed:
            code, verdict = ExitCode.FAILED, f"FAILED: {len(missed)} of {len(missed) + len(caught)} faults not caught"
        elif idle := sorted(self._devices.keys() - {trial.device for trial in caught}):
            code, verdict = ExitCode.MISSING, f"NOT RUN: no chosen fault can be planted on {', '.join(idle)}"
        else:
            code, verdict = ExitCode.ACCEPTED, f"ACCEPTED: {len(caught)} of {len(caught)} faults caught"
        self._write({"type": "end", "faults": len(self._trials), "exit_code": code})
        print("", *table(self._counts(), text_columns=1), "", sep="\n")
        for trial in missed:
            where = f" in {trial.case}" if trial.case else ""
            print(plain.block(f"{trial.outcome} on {trial.device}: {trial.fault}{where}\n  {trial.detail}"))
        for caveat in caveats(map(vars, self._devices.values())):
            print(caveat)
        if self._path:
            print(f"report: {self._path}")
        print(verdict)
        self.exit_code = code

    @property
    def _simulated(self) -> bool:
        return any(device.simulated for device in self._devices.values())

    def _counts(self) -> list[list[str]]:
        ran = (each for each in Execution.shown(simulated=self._simulated) if each is not Execution.COMPILED)
        columns: list[Outcome | Execution] = [*Outcome, *ran]
        counts = Counter((each.device, column) for each in self._trials for column in (each.outcome, each.execution))
        body = ([device, *(str(counts[device, column]) for column in columns)] for device in self._devices)
        return [["device", *columns], *body]

    def _write(self, line: dict[str, object], mode: str = "a") -> None:
        if self._path:
            with self._path.open(mode, encoding="utf-8") as file:
                file.write(json.dumps(line) + "\n")
