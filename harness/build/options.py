"""The choices that hold for every device of a run."""

from dataclasses import dataclass, field, replace

from lanewise.build.chain import Chain, Choice, chain_for
from lanewise.build.packs import Pack
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import State, Unavailable
from lanewise.model.interface import Backend
from lanewise.model.stages import DRIVER, PTX
from lanewise.process.service import BUILD_SECONDS
from lanewise.process.subprocess import Surroundings
from lanewise.results.toolchain import NamedToolchain

_FOR_PTXAS = ("-Xptxas", "--ptxas-options", "-maxrregcount", "--maxrregcount")


@dataclass(frozen=True)
class DeviceOptions:
    """What a device is opened with."""

    choice: Choice = field(default_factory=Choice)
    launch_seconds: float = 30
    build_seconds: float = BUILD_SECONDS
    build_threads: int = 1
    own_cores: int = 1  # that no other worker may want, so that some can be spent on waiting
    cache_bytes: int | None = None  # in place of the user's cap on stored modules
    pose_as: str | None = None  # an older architecture
    compiler_options: tuple[str, ...] = ()
    pack: Pack | None = None
    compiles: bool = True  # or else binaries come from a pack or a replay folder
    sanitize: str | None = None  # "memcheck" or "racecheck"
    surroundings: Surroundings = field(default_factory=Surroundings.now, repr=False)  # of every compiler and driver

    def named_toolchain(self, toolchain: str | None, prebuilt: str | None) -> NamedToolchain:
        """Given those two options as they were typed. A pack has its build's, or else stands for a toolchain itself."""
        if not (pack := self.pack):
            return NamedToolchain(toolchain, str(self.choice.toolchain) if self.choice.toolchain else None)
        return NamedToolchain.of_build(pack.path, pack.compiler.sha256) or NamedToolchain(
            prebuilt, str(pack.path.resolve())
        )

    def without(self, settings: list[str]) -> "DeviceOptions":
        """With no compiler options nor these variables, and for a few kernels only."""
        variables = {name: value for name, value in self.surroundings.variables.items() if name not in settings}
        return replace(
            self,
            compiler_options=(),
            pack=self.pack and self.pack.baseline(),
            surroundings=replace(self.surroundings, variables=variables),
            build_threads=0,
            own_cores=1,
        )

    def chain(self, backend: Backend, target: Capabilities | None = None) -> Chain:
        """As `chain_for`. Results must never pass for those of a pack or an option that was not used."""
        # Another chip runs an older one's code only as PTX.
        choice = replace(self.choice, assembler=DRIVER) if self.pose_as and PTX in backend.loads else self.choice
        chain = chain_for(backend, choice, target)
        if self.pack and not backend.loads:
            cause = f"{backend.name} devices compile in their runtime, so they cannot run {self.pack.path}"
            raise Unavailable(State.NO_DEVICE, cause, f"choose a device with the target {self.pack.target}")
        flags = chain.compiler.accepted_flags
        if ignored := [option for option in self.compiler_options if not option.startswith(flags)]:
            fix = f"its options begin with {', '.join(flags)}"
            raise Unavailable(State.BROKEN, f"the {backend.name} compiler would ignore {' '.join(ignored)}", fix)
        if chain.ends_in_driver and (lost := [each for each in self.compiler_options if each.startswith(_FOR_PTXAS)]):
            cause = f"the driver is the assembler, and would ignore {' '.join(lost)}"
            raise Unavailable(State.BROKEN, cause, "leave those options out, or use an assembler that accepts them")
        return chain
