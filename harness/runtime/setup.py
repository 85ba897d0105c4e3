"""The choices that hold for every device of a run."""

from dataclasses import dataclass, field
from pathlib import Path

from lanewise.build.packs import Pack
from lanewise.errors import State, Unavailable
from lanewise.runtime.interface import Backend
from lanewise.runtime.worker import Surroundings


@dataclass(frozen=True)
class Setup:
    toolchain: Path | None = None
    launch_seconds: float = 30
    build_threads: int = 1
    own_cores: int = 1  # that no other worker may want, so that some can be spent on waiting
    cache_bytes: int | None = None  # in place of the user's cap on stored modules
    pose_as: str | None = None  # an older architecture
    compiler_options: tuple[str, ...] = ()
    pack: Pack | None = None
    compiles: bool = True  # or else binaries come from a pack or a replay folder
    sanitize: str | None = None  # a tool of compute-sanitizer
    surroundings: Surroundings = field(default_factory=Surroundings.now, repr=False)  # of every compiler and driver

    def require_heeded_by(self, backend: Backend) -> None:
        """Results must never pass for those of a pack or an option that was not used."""
        if self.pack and not backend.compiler:
            cause = f"{backend.name} devices compile in their runtime, so they cannot run {self.pack.path}"
            raise Unavailable(State.NO_DEVICE, cause, f"name a device that is {self.pack.target}")
        if self.sanitize and not backend.sanitized:
            cause = f"{backend.name} devices cannot run under {self.sanitize}"
            raise Unavailable(State.NO_DEVICE, cause, "--sanitize takes only --device cuda")
        if ignored := [option for option in self.compiler_options if not option.startswith(backend.heeded)]:
            fix = f"its options begin with {', '.join(backend.heeded)}"
            raise Unavailable(State.BROKEN, f"the {backend.name} compiler would ignore {' '.join(ignored)}", fix)
