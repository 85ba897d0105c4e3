"""A driver or a compiler in a worker, which is replaced when it dies."""

from pathlib import Path
from typing import Any

from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, MachineFault, State, Unavailable
from lanewise.model.interface import Interpreter
from lanewise.model.stages import Unit
from lanewise.process.subprocess import Subprocess, Surroundings
from lanewise.support.exhaustion import require_room, require_sound_machine
from lanewise.support.includes import included_files
from lanewise.support.logs import LOG_BYTES, cut

START_SECONDS = 120
BUILD_SECONDS = 300
_COMPILING = ("compile", "lower", "load", "specialise", "disassemble")
_REINSTALL = "check the driver, and reinstall the back end's packages"


class Service:
    """The object that `factory` makes from `arguments`."""

    def __init__(
        self, factory: str, *arguments: object, surroundings: Surroundings, interpreter: Interpreter | None = None
    ) -> None:
        self._factory, self._arguments = factory, arguments
        self._surroundings, self._interpreter = surroundings, interpreter
        self._worker: Subprocess | None = None
        self.compiler: CompilerInfo | None = None  # once it is known, each new process must load the same

    @property
    def running(self) -> bool:
        return self._worker is not None and self._worker.alive

    def another(self) -> "Service":
        """The same, for a process of its own. It is not started."""
        return Service(self._factory, *self._arguments, surroundings=self._surroundings, interpreter=self._interpreter)

    def start(self) -> Any:
        """Start afresh, and return what the driver or compiler says of itself."""
        self.stop()
        try:
            self._worker = Subprocess(self._interpreter, self._surroundings)
        except OSError:  # as when tempfile finds no usable folder, and does not say why
            require_room(Path(self._surroundings.variables.get("TMPDIR") or "/tmp"))
            raise
        try:
            described = ask(self._worker, "open", self._factory, *self._arguments)
            self._require_same(described)
            return described
        except Unavailable:
            self.stop()
            raise

    def call(self, method: str, *arguments: object, **how: Any) -> Any:
        """As `Subprocess.call`. Raises MachineFault if a build fails for want of disk or memory."""
        worker = self._started()
        try:
            return worker.call(method, *arguments, **how)
        except Failure as failure:
            if method not in _COMPILING or failure.kind not in (Kind.COMPILE, Kind.CRASH, Kind.ERROR):
                raise
            # Another party's compiler may not have cut its log.
            detail = cut(failure.detail) if len(failure.detail) > 2 * LOG_BYTES else failure.detail
            require_sound_machine(detail, lambda: self._source_in(arguments), self._surroundings.variables)
            raise failure.reworded(detail) from None

    def ask(self, method: str) -> Any:
        """More about what it holds, or None if that has no such method. Raises Unavailable."""
        return ask(self._started(), "optional", method)

    def printed(self) -> str:
        return self._worker.printed() if self._worker else ""

    def kill_nowait(self) -> None:
        """Have the process end, with any call that another thread is waiting for. `stop` waits for that."""
        if worker := self._worker:
            worker.kill_nowait()

    def stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _started(self) -> Subprocess:
        if not self.running:
            self.start()
        assert self._worker
        return self._worker

    def _source_in(self, arguments: tuple[object, ...]) -> str:
        """All of the user's that a compiler could have quoted."""
        texts = []
        for unit in (argument for argument in arguments if isinstance(argument, Unit)):
            headers = included_files(unit.dialect, unit.text, unit.options, self._surroundings.folder) or {}
            texts += [unit.text, *unit.options, *(header.decode(errors="replace") for header in headers.values())]
        return "\n".join(texts)

    def _require_same(self, described: object) -> None:
        """Or another release's builds would be recorded, and cached, under this one's name."""
        loaded = described.compiler if isinstance(described, Capabilities) else described
        if isinstance(loaded, CompilerInfo):
            self.compiler = first = self.compiler or loaded
            if _hashes(loaded) != _hashes(first):
                cause = f"the compiler changed during the run, from {first.name} {first.version} to {loaded.version}"
                raise Unavailable(State.BROKEN, cause, f"do not change {first.path} during a run")


def _hashes(compiler: CompilerInfo) -> tuple[str, ...]:
    return compiler.sha256, compiler.support_sha256, compiler.local_sha256


def ask(worker: Subprocess, method: str, factory: str, *arguments: object) -> Any:
    """A first call on a back end. Whatever goes wrong this early is the installation's fault."""
    try:
        return worker.call(method, factory, *arguments, doing=f"starting {factory}", seconds=START_SECONDS)
    except Failure as failure:
        require_sound_machine(failure.detail)
        fix = f"check that {worker.under[0]} works here" if worker.under else _REINSTALL
        raise Unavailable(State.BROKEN, failure.detail, fix) from None
    except Unavailable as problem:
        if problem.state is State.BROKEN and not isinstance(problem, MachineFault):
            require_sound_machine(problem.cause)
        raise
