"""A driver or a compiler in a worker, which is replaced when it dies."""

from typing import Any

from lanewise.capabilities import Capabilities, CompilerInfo
from lanewise.errors import Failure, State, Unavailable
from lanewise.runtime.interface import Interpreter
from lanewise.runtime.worker import Surroundings, Worker

START_SECONDS = 120
BUILD_SECONDS = 300
_REINSTALL = "check the driver, and reinstall the back end's packages"


class Service:
    def __init__(
        self, factory: str, *arguments: object, surroundings: Surroundings, interpreter: Interpreter | None = None
    ) -> None:
        self._surroundings = surroundings
        self._interpreter = interpreter
        self._factory = factory
        self._arguments = arguments
        self._worker: Worker | None = None
        self.compiler: CompilerInfo | None = None  # once it is known, each new process must load the same

    @property
    def running(self) -> bool:
        return self._worker is not None and self._worker.alive

    def start(self) -> Any:
        """Start afresh, and return what the driver or compiler says of itself."""
        self.stop()
        self._worker = Worker(self._interpreter, self._surroundings)
        try:
            described = ask(self._worker, "open", self._factory, *self._arguments)
            self._require_same(described)
            return described
        except Unavailable as problem:
            self.stop()
            if problem.fix == _REINSTALL and self._interpreter and (under := self._interpreter.under):
                raise Unavailable(problem.state, problem.cause, f"check that {under[0]} works here") from None
            raise

    def call(self, method: str, *arguments: object, **how: Any) -> Any:
        """As `Worker.call`."""
        if not self.running:
            self.start()
        assert self._worker is not None
        return self._worker.call(method, *arguments, **how)

    def ask(self, method: str) -> Any:
        """More about what has just started. Raises Unavailable."""
        assert self._worker is not None
        return ask(self._worker, "invoke", method)

    def printed(self) -> str:
        return self._worker.printed() if self._worker else ""

    def doom(self) -> None:
        """Have the process end, with any call that another thread is waiting for. `stop` waits for that."""
        if worker := self._worker:
            worker.doom()

    def stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _require_same(self, described: object) -> None:
        """Or another release's builds would be recorded, and cached, under this one's name."""
        loaded = described.compiler if isinstance(described, Capabilities) else described
        if isinstance(loaded, CompilerInfo):
            self.compiler = first = self.compiler or loaded
            # A driver's copies are known by more than they say of their support.
            supported_alike = loaded is not described or loaded.support_sha256 == first.support_sha256
            if loaded.sha256 != first.sha256 or not supported_alike:
                cause = f"the compiler changed during the run, from {first.name} {first.version} to {loaded.version}"
                raise Unavailable(State.BROKEN, cause, f"leave {first.path} alone until the run ends")


def ask(worker: Worker, method: str, factory: str, *arguments: object) -> Any:
    """A first call on a back end. Whatever goes wrong this early is the installation's fault."""
    try:
        return worker.call(method, factory, *arguments, doing=f"starting {factory}", seconds=START_SECONDS)
    except Failure as failure:
        raise Unavailable(State.BROKEN, failure.detail, _REINSTALL) from None
