"""Launches what a replay folder holds, under Lanewise's own deadlines. It never runs the folder's scripts."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from lanewise.build.builder import Module
from lanewise.build.chain import Choice
from lanewise.build.options import DeviceOptions
from lanewise.execute.device import Device, Skipped
from lanewise.execute.discovery import connect
from lanewise.execute.run import CaseSpec, run_case
from lanewise.execute.session import DeviceSession
from lanewise.execute.triage import rebuilt_steps
from lanewise.model import plain
from lanewise.model.binaries import BINARIES
from lanewise.model.capabilities import Capabilities, CompilerInfo, real_target, without_chip
from lanewise.model.errors import Failure, Kind, State, Unavailable, UsageError
from lanewise.model.interface import ArgumentType, Launch, PendingStruct, PendingTensorMap, TensorMap
from lanewise.model.python_files import PYTHON_DIALECTS
from lanewise.model.stages import DRIVER, Unit
from lanewise.model.triton import TRITON, LaunchNote
from lanewise.replay.folder import save_about
from lanewise.replay.probe import headers_read, search_for
from lanewise.replay.script import POISONS, Recording, Verdict
from lanewise.replay.simulated import judge_on_simulator, why_a_pass_proves_nothing
from lanewise.results.devices import read_compiler
from lanewise.results.folder import ABOUT, REPLAYS
from lanewise.results.records import Case, Status
from lanewise.results.steps import (
    FRESH_PROCESS,
    NOT_TRIED,
    outcome,
    stage_to_blame,
)
from lanewise.support import spirv
from lanewise.support.homes import Homes, own_homes

_TRIES = 10
_NO_HEADER = re.compile(r"No such file|file not found|(cannot|could not) open source file")
_FRONT_ENDS = {"sycl": "icpx", "opencl": "opencl-clang"}


def replay_folders(given: Path) -> list[Path]:
    """`given` itself, or all those of the run that it holds."""
    if found := [about.parent for about in (*given.glob(ABOUT), *sorted(given.glob(f"{REPLAYS}/*/{ABOUT}")))]:
        return found
    raise UsageError(f"{given} is neither a replay folder nor a run with replay folders")


class Replay:
    """One replay folder."""

    def __init__(self, folder: Path) -> None:
        """Reads and checks the whole folder, so that damage to it is never taken for a kernel's fault."""
        try:
            self._recording = recording = Recording(folder)
            self._about = about = recording.about
            self.id, self._kind = plain.line(str(about["id"])), Kind(about["kind"])
            self._device, self._target = plain.line(str(about["device"])), plain.line(str(about["target"]))
            self._simulated = about.get("simulated") is True
            self._seconds, self._posing_as = float(about["timeout"]), about["posing_as"]
            self._compiler = {key: plain.line(str(about["compiler"][key])) for key in ("name", "version", "sha256")}
            self._named_compiler = self._compiler["name"] if about["compiler"].get("default") is False else None
            self._stages = tuple(read_compiler({**stage}) for stage in about["compiler"].get("stages", ()))
            self._binary = (folder / "module.bin").read_bytes() if about["module"] == "module.bin" else None
            if about["dialect"] == TRITON and self._binary is not None:
                LaunchNote.of(self._binary)
            self._alone = self._unit(about["kernel_text"], [about.get("name", about["entry"])])
            self._together = self._unit(about["module_text"], about["entries"])
            self._front_end = _FRONT_ENDS.get(about["dialect"], "")
            used = [each for each in about["compiler"].get("front_ends", ()) if each["name"] == self._front_end]
            self._front_end_hashes = [(each["sha256"], each["support_sha256"]) for each in used]
            self._spirv = None
            if about["dialect"] == "sycl" and about["module"] == "module.spv":
                self._spirv = spirv.holding((folder / "module.spv").read_bytes(), self._together)
                spirv.entries(spirv.module_of(self._spirv))
            if recording.launch:
                self._launch(recording.memory(POISONS[0]))
                recording.judge(lambda memory: memory)
        except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise UsageError(plain.block(f"cannot replay {folder}: {type(error).__name__}: {error}")) from None
        except Failure as failure:
            raise UsageError(plain.block(f"cannot replay {folder}: {failure.detail}")) from None
        self._checked: set[Unit] = set()  # those that read only the folder's headers
        self._judged: Verdict | None = None  # of the last launch, if it ended
        self.verdict = Verdict("undecided", "it has not run")

    @property
    def dialect(self) -> str:
        """That of its source."""
        return self._together.dialect

    def run(self, device: str | None, choice: Choice, seconds: float | None = None) -> Iterator[str]:
        """Sets `verdict`, and tells how it goes. If nothing is chosen, a recorded binary is launched as it is."""
        binary = None if choice.compiler or choice.toolchain or choice.assembler else self._binary
        if self.dialect in BINARIES and binary is None:
            raise UsageError(f"{self.id} has only a {self.dialect} and no source, so no compiler can build it again")
        # A folder or an assembler by itself is meant for the compiler that failed.
        compiler = choice.compiler or (self._named_compiler if binary is None else None)
        if binary is None and (self.dialect == TRITON) != (compiler == TRITON):
            raise UsageError(f"{compiler} cannot build the {self.dialect} source of {self.id}")
        # No toolchain holds the driver, and with another assembler its bug would seem mended.
        by_driver = binary is None and self._stages and self._stages[-1].name == DRIVER
        choice = replace(choice, compiler=compiler, assembler=choice.assembler or (DRIVER if by_driver else None))
        setup = DeviceOptions(choice, seconds or self._seconds, pose_as=self._posing_as, compiles=binary is None)
        setup = replace(setup, sanitize=self._about.get("sanitize"))
        recorded = CompilerInfo(self._compiler["name"], self._compiler["version"], "", "", "", stages=self._stages)
        yield f"{self.id}\n  recorded: {self._kind} with {plain.line(str(recorded))}{', simulated' * self._simulated}"
        with closing(connect(device or self._device, setup)) as connection:
            now = connection.capabilities
            self._require_same_target(now)
            what = Module("recorded", binary) if binary is not None else self._unit_for(now, choice.toolchain)
            words, same = self._compiler_of(what, now)
            yield f"  now: {words} on {now.model}"
            self.verdict = self._settled(connection, what, same_compiler=same)
            yield f"  {self.verdict.word}: {self.verdict.detail}".replace("\n", "\n  ")
            if self.verdict.word == "fails" and what is self._together:
                steps = self._triage(connection)
                yield from (f"  {step.replace('_', ' ')}: {word}" for step, word in steps.items())
                yield from [f"  stage: {stage_to_blame(steps)}"] * bool(stage_to_blame(steps))
                if same and now.simulated == self._simulated:
                    yield from self._complete({FRESH_PROCESS: "fails"} | steps)

    def _require_same_target(self, now: Capabilities) -> None:
        """A folder that does not name its GPU's chip is known by the model."""
        recorded, found = self._target, now.target
        if recorded == without_chip(found):
            recorded, found = plain.line(str(self._about.get("model"))), now.model
        if real_target(found) != real_target(recorded):
            cause = f"the replay is for {recorded}, but the device is {found}"
            raise Unavailable(State.NO_DEVICE, cause, "choose a matching device with --device")

    def _unit_for(self, now: Capabilities, toolchain: Path | None) -> Unit:
        """SYCL C++ is compiled anew only if a toolchain is named and there is an icpx, or it left no SPIR-V."""
        lacking = now.lacks_compiler_for(self._together.dialect)
        if self._spirv and (lacking or not toolchain):
            return self._spirv
        if lacking:
            raise Unavailable(State.NOT_INSTALLED, "the replay has no SPIR-V, since its kernel did not build", lacking)
        return self._together

    def _compiler_of(self, what: Module | Unit, now: Capabilities) -> tuple[str, bool]:
        """In words, and whether it is the one that failed."""
        if not now.compiler:
            return "the recorded binary", isinstance(what, Module)
        words = str(now.compiler)
        same = isinstance(what, Module) or self._is_recorded(now.compiler)
        if what is self._spirv:
            return f"the recorded SPIR-V and {words}", same
        used = [each for each in now.compiler.front_ends if each.name == self._front_end]
        same &= [(each.sha256, each.support_sha256) for each in used] == self._front_end_hashes
        return " and ".join([*(f"{each.name} {each.version}" for each in used), words]), same

    def _is_recorded(self, compiler: CompilerInfo) -> bool:
        """With the same parts too, where their hash covers no front end, and is not an older release's."""
        recorded = self._about["compiler"]
        comparable = "local_sha256" in recorded and not (compiler.front_ends or recorded.get("front_ends"))
        same_parts = not comparable or compiler.support_sha256 == recorded.get("support_sha256")
        if self._stages:  # the driver, as an assembler, counts in no hash of the compiler's
            same_parts &= compiler.last_stage.sha256 == self._stages[-1].sha256
        return same_parts and compiler.sha256 == self._compiler["sha256"]

    def _settled(self, connection: DeviceSession, what: Module | Unit, *, same_compiler: bool) -> Verdict:
        """A pass may be a race's luck, and a failure the work of an earlier launch."""
        simulated = connection.capabilities.simulated
        for _ in range(tries := 1 if simulated else _TRIES):  # a simulator has no luck
            case = self._run(connection, what, same_compiler=same_compiler)
            if case.status is Status.SKIP:
                return Verdict("undecided", str(case.reason))
            if case.kind:
                return Verdict("fails", self._judged.detail if self._judged else f"{case.kind}: {case.detail}")
        places = {"was_simulated": self._simulated, "is_simulated": simulated}
        if doubt := why_a_pass_proves_nothing(**places, same_compiler=same_compiler):
            return Verdict("undecided", doubt)
        if same_compiler:
            effort = f" in {tries} tries" * (tries > 1)
            return Verdict("undecided", f"it did not reproduce{effort}, although nothing was changed")
        assert self._judged
        return self._judged

    def _triage(self, connection: DeviceSession) -> dict[str, str]:
        def rebuild(step: str, options: tuple[str, ...]) -> str:
            return outcome(self._kind, self._run(connection, self._alone.with_options(options), same_compiler=False))

        return rebuilt_steps(connection.chain, rebuild, alone=self._alone == self._together)

    def _run(self, connection: DeviceSession, what: Module | Unit, *, same_compiler: bool) -> Case:
        """As a case, which skips where nothing can be decided."""

        def body(device: Device) -> None:
            self._judged = None
            self._judged = word, detail = self._judge(connection, what)
            # What only an earlier launch's compiler got wrong, no compiler for this one can put right.
            if word == "fails" and not same_compiler and (launches := self._about["launch"]["of"]) > 1:
                raise Skipped(f"it is one of {launches} launches, and an earlier one may have corrupted its inputs")
            if word != "passes":
                raise Failure(Kind.MISMATCH, detail) if word == "fails" else Skipped(detail)

        attempt = run_case(CaseSpec(self.id, connection.name), connection, body).checked()
        if attempt.error and not isinstance(attempt.error, Failure):
            raise attempt.error
        return attempt.result

    def _judge(self, connection: DeviceSession, what: Module | Unit) -> Verdict:
        try:
            if isinstance(what, Unit) and what not in self._checked:
                self._require_own_headers(connection, what)
                self._checked.add(what)
            module = what if isinstance(what, Module) else connection.builder.build_unit(what)
            launch_of = partial(self._launch_of, module)
            if self._recording.launch and connection.capabilities.dry_run:
                connection.launch(module, launch_of(self._recording.memory(POISONS[0])))
                return Verdict("undecided", "it builds and its launch is accepted, but a dry run executes nothing")
            if self._recording.launch and connection.capabilities.simulated:
                return judge_on_simulator(self._recording, connection, module, launch_of)
            if self._recording.launch:
                return self._recording.judge(lambda memory: connection.launch(module, launch_of(memory)))
        except Failure as failure:
            # A binary that this driver will not load says nothing about its compiler.
            refused = isinstance(what, Module) and failure.kind in {Kind.LAUNCH, Kind.COMPILE} - {self._kind}
            # Nor does a header that the folder lacks.
            refused |= failure.kind in {Kind.COMPILE} - {self._kind} and bool(_NO_HEADER.search(failure.detail))
            if refused or failure.kind is Kind.ERROR:
                raise Skipped(str(failure)) from None
            raise
        if self._about.get("opcode"):
            return Verdict("undecided", "it compiles, but only `lanewise build` checks its machine code")
        return Verdict("passes", "it compiles; it was never launched, so its values are not checked")

    def _require_own_headers(self, connection: DeviceSession, unit: Unit) -> None:
        """A compiler also looks in the current folder, where the header may have been mended since."""
        left_in_place = any(Path(name).is_absolute() for name in self._about["include_folders"])  # in older folders
        if left_in_place or unit.dialect in ("spirv", *PYTHON_DIALECTS):
            return
        files = filter(Path.is_file, self._recording.folder.glob("include/**/*"))
        own = {*(hashlib.sha256(file.read_bytes()).hexdigest() for file in files), *self._about.get("originals", ())}
        search = search_for(unit, connection)
        foreign = {path for path, each in search.headers.items() if hashlib.sha256(each.content).hexdigest() not in own}
        if foreign and (read := foreign & headers_read(unit, search, connection, failed=self._kind is Kind.COMPILE)):
            cause = f"{min(read)} is not the recorded header, but would be compiled"
            raise Failure(Kind.ERROR, f"{cause}; replay from another folder, or move that file")

    def _complete(self, steps: dict[str, str]) -> Iterator[str]:
        """Only the compiler that failed can answer for the steps that the run left out."""
        recorded = self._about.get("triage") or {}
        settled = {step: word for step, word in recorded.items() if not word.startswith(NOT_TRIED)}
        steps = Homes(own_homes()).hide_within(steps)
        if steps | settled != recorded:
            try:
                save_about(
                    self._recording.folder,
                    self._about | {"triage": steps | settled, "stage": stage_to_blame(steps | settled)},
                )
                yield f"  triage completed in {self._recording.folder / ABOUT}"
            except OSError as error:
                yield f"  warning: cannot write {self._recording.folder / ABOUT}: {error.strerror}"

    def _unit(self, name: str, entries: list[str]) -> Unit:
        file = self._recording.folder / Path(name).name
        content, encoding = file.read_bytes(), self._about.get("encoding", "utf-8")
        text = (
            content.hex()
            if file.suffix[1:] in ("spv", *BINARIES)
            else content.decode(encoding, errors="surrogateescape")
        )
        options = tuple(self._recording.options)
        return Unit(self._about["dialect"], self._about["arch"], text, tuple(entries), options)

    def _launch_of(self, module: Module, memory: bytearray) -> Launch:
        """Another compiler may spell the kernel's symbol otherwise, and another Triton may launch it otherwise."""
        launch = replace(self._launch(memory), entry=module.symbol(self._alone.entries[0], self.dialect))
        if self.dialect == TRITON and isinstance(module.content, bytes):
            return LaunchNote.of(module.content).applied_to(launch)
        return launch

    def _launch(self, memory: bytearray) -> Launch:
        launch, recorded = self._about["launch"], self._recording.arguments
        arguments = [PendingStruct(each.octets, each.pointers) if each.is_struct else each.passed for each in recorded]
        for position, described in enumerate(launch["arguments"]):
            if plan := described.get("plan"):
                arguments[position] = pending = PendingTensorMap(128)
                pending.plan, pending.offset = TensorMap(**plan), launch["arguments"][plan["buffer"]]["offset"]
        return Launch(
            self._about["entry"],
            tuple(launch["groups"]),
            tuple(launch["threads"]),
            launch["shared_bytes"],
            launch["sub_group_size"],
            tuple(arguments),
            memory,
            tuple(map(tuple, launch.get("segments", [(0, len(memory))]))),
            tuple(
                ArgumentType(each.get("dtype", ""), tuple(each["shape"]) if "shape" in each else None)
                for each in launch["arguments"]
            ),
            launch.get("dimensions", 3),
            self._recording.spans,
            cluster=tuple(launch["cluster"]) if "cluster" in launch else None,
            cooperative=launch.get("cooperative", False),
            opposite_order=launch.get("opposite_order", False),
        )
