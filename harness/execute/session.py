"""One device for the length of a run: its driver's process, its compiler, and what is loaded on it."""

import copy
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from lanewise.build.builder import Builder, Module
from lanewise.build.compilers import CompilerPool, as_compile_failure, timed
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import PackBuilder
from lanewise.build.toolchains import require_from
from lanewise.execute.target import Target
from lanewise.model.architectures import satisfies
from lanewise.model.artifact import Artifact
from lanewise.model.capabilities import Capabilities, real_target
from lanewise.model.empty import EMPTY
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import SEGMENT_ALIGNMENT, ArgumentType, Backend, Launch
from lanewise.model.stages import DRIVER, Unit
from lanewise.model.triton import TRITON, LaunchNote
from lanewise.process.service import Service

_MODULES_KEPT = 32
_CORES_TO_BUSY_WAIT = 4
_MOST_COPIES = 16  # of a driver that is its own compiler; each holds a whole runtime
_PROBE_SECONDS = 30  # at least, however short the user's deadline is
_SIMULATOR_IS_SLOW = (
    "the simulator runs some 100,000 wave instructions a second, so the kernel may just need more time; "
    "--timeout gives it more time"
)


class RunsNothing(Unavailable):
    """The device opens, but fails even an empty kernel."""


class DeviceSession(Target):
    """An open device. Its driver's process is replaced whenever a kernel may have damaged it."""

    def __init__(self, name: str, backend: Backend, setup: DeviceOptions) -> None:
        """Raises Unavailable if the device or its compiler cannot be used."""
        super().__init__(name, backend, setup, chain := setup.chain(backend))
        self.launch_seconds = setup.launch_seconds
        toolchain = setup.choice.toolchain
        self._recipe = backend.driver, name.partition(":")[2], toolchain
        self._driver = Service(
            *self._recipe, surroundings=setup.surroundings, interpreter=backend.interpreter(toolchain)
        )
        self._twin: DeviceSession | None = None
        self._loaded: dict[str, None] = {}  # module names, least recently used first
        self._probe: tuple[Module, Launch] | None = None
        with ThreadPoolExecutor(1) as beside, ExitStack() as undo:
            compiles, waits = chain.gives and setup.compiles, chain.compiler.needs_arch
            compilers = beside.submit(CompilerPool.of, chain, setup) if compiles and not waits else None
            undo.callback(self._driver.stop)
            undo.callback(_close_once_started, compilers)
            self.capabilities = self._driver.start()
            if setup.pose_as:
                self.capabilities = _posing(self.capabilities, setup.pose_as, backend)
            if compiles and waits:
                compilers = beside.submit(CompilerPool.of, chain, setup, self.capabilities.arch)
            self._make_builder(compilers.result() if compilers else None)
            undo.callback(self.close)
            if (setup.compiles or setup.pack) and not EMPTY._unmet_by(self.capabilities):
                self._require_working()
            undo.pop_all()

    def open_baseline(self) -> "DeviceSession":
        setup = self.setup.without(self.compiler_settings)
        if not self.chain.gives:
            return DeviceSession(self.name, self.backend, setup)
        other = copy.copy(self)  # with the same driver, since a GPU may take only one process
        other.setup = setup
        other._make_builder(None if setup.pack else CompilerPool.of(self.chain, setup, self.capabilities.arch))
        return other

    def specialise(self, module: Module, launch: Launch) -> None:
        """Load the module. A compiler that needs the launch's types works now, under a compiler's deadline."""
        self._load(module)
        if self.chain.compiler.needs_types:
            with as_compile_failure():
                self._build("specialise", module.name, _outline(launch), doing=f"compiling {launch.entry}")

    def launch(self, module: Module, launch: Launch, *, seconds: float | None = None) -> bytearray:
        """The launch's memory as the kernel left it. `seconds` is a deadline in place of the run's."""
        self.specialise(module, launch)
        how = {"doing": f"kernel {launch.entry}", "seconds": seconds or self.launch_seconds, "memory": launch.memory}
        spin = self.capabilities.gpu and self.setup.own_cores >= _CORES_TO_BUSY_WAIT
        try:
            memory: bytearray = self._driver.call("launch", module.name, _outline(launch), spin=spin, **how)
        except Failure as failure:
            if failure.kind not in (Kind.LAUNCH, Kind.SUB_GROUP_SIZE):  # those two never started the kernel
                print(self._driver.printed() if self._driver.running else "", end="")  # as a failed assert's words
                if not self.capabilities.simulated:  # whose kernels cannot reach its process
                    self.restart_driver()
            if failure.kind is Kind.TIMEOUT and self.capabilities.simulated:
                raise failure.reworded(f"{failure.detail}\n{_SIMULATOR_IS_SLOW}") from None
            raise
        print(self._driver.printed(), end="")  # a kernel's printf, for pytest to capture
        self._probe = self._probe or (module, launch)
        return memory

    @property
    def twin(self) -> "DeviceSession":
        """The same device in a second process, whose launches cannot disturb this one's. It starts with the first."""
        if not self._twin:
            twin = copy.copy(self)
            twin._driver, twin._loaded = self._driver.another(), {}
            self._twin = twin
        return self._twin

    def probe(self) -> None:
        """Repeat its first launch that ended, which is the empty kernel's wherever there is one. Raises Failure."""
        if self._probe:
            self.launch(*self._probe, seconds=max(self.launch_seconds, _PROBE_SECONDS))

    def restart_driver(self) -> None:
        """Give the next launch a fresh process: a faulty kernel may have damaged this one."""
        self._driver.stop()
        if self._twin:
            self._twin.restart_driver()

    def close(self) -> None:
        self._driver.kill_nowait()  # a GPU's context is slow to go, so it goes while the compilers do
        super().close()
        self.restart_driver()

    def _make_builder(self, compilers: CompilerPool | None) -> None:
        setup, device = self.setup, self.capabilities
        if pack := setup.pack:
            if pack.target != (wanted := real_target(device.target)):
                cause = f"{pack.path} is built for {pack.target}, but the device is {device.target}"
                raise Unavailable(State.NO_DEVICE, cause, f"build a pack with --target {wanted}")
            self._adopt(
                pack.compiler, self._driver.ask("assembler") if pack.compiler.last_stage.name == DRIVER else None
            )
            self.builder = PackBuilder(self.capabilities, pack, setup.surroundings.folder)
        elif compilers:
            self._adopt(compilers.info, self._driver.ask("assembler") if self.chain.ends_in_driver else None)
            self._build_with(compilers, compilers.compile)
        else:
            require_from(setup.choice.toolchain, device.compiler)
            self.capabilities = device = replace(device, compiler=device.compiler and device.compiler.with_stages())
            if info := self._driver.ask("prebuilding"):
                # The driver that launches never adds to the cache, since a kernel may have damaged it.
                self.setup = replace(setup, build_threads=min(setup.build_threads, _MOST_COPIES))
                copies = CompilerPool(*self._recipe, setup=setup, info=info)
                self._build_with(copies, copies.prebuild, self._compile_in_driver)
                return
            self.builder = Builder(device, self._compile_in_driver, setup.compiler_options, setup.surroundings.folder)
            self.builder.try_options()

    def _require_working(self) -> None:
        """If it cannot run an empty kernel, no case's failure on it would say anything."""
        types = (ArgumentType("int32", (1,)),) * self.chain.compiler.needs_types
        memory, whole = bytearray(SEGMENT_ALIGNMENT), ((0, SEGMENT_ALIGNMENT),)
        launch = Launch(EMPTY.name, (1, 1, 1), (1, 1, 1), 0, None, (0,) * len(types), memory, whole, types, 1)
        try:
            if isinstance(module := self.builder.build(EMPTY).module, Module):
                if self.chain.compiler.name == TRITON and isinstance(module.content, bytes):
                    launch = LaunchNote.of(module.content).applied_to(launch)
                self._probe = module, launch
                self.probe()
            elif not self.setup.pack:  # the first packs have no empty kernel
                raise module
        except Failure as failure:
            if self.chain.ends_in_driver and failure.kind is Kind.LAUNCH:  # it refuses PTX newer than itself
                compiler = self.capabilities.compiler
                cause = f"the PTX of {compiler and compiler.stages[0]} does not run: {failure.detail}"
                raise Unavailable(State.BROKEN, cause, "use a --toolchain no newer than the driver") from None
            fix = "update or reinstall the device's runtime and compiler, or choose another --toolchain"
            raise RunsNothing(State.BROKEN, f"it cannot run an empty kernel: {failure}", fix) from None

    def _load(self, module: Module) -> None:
        self._require_driver()
        if module.name not in self._loaded:
            evicted = next(iter(self._loaded)) if len(self._loaded) == _MODULES_KEPT else None
            if evicted:
                del self._loaded[evicted]
            doing = "building the module" if isinstance(module.content, Unit) else "loading the module"
            self._build("load", module.name, module.content, evicted, doing=doing)
        self._loaded.pop(module.name, None)
        self._loaded[module.name] = None

    def _build(self, method: str, *arguments: object, doing: str) -> Any:
        return self._driver.call(method, *arguments, doing=doing, seconds=self.setup.build_seconds)

    def _require_driver(self) -> None:
        if not self._driver.running:
            self._loaded.clear()
            self._driver.start()

    def _compile_in_driver(self, name: str, unit: Unit, *, wait: bool) -> Artifact:
        started = time.monotonic()
        with as_compile_failure():
            if (compiler := self.capabilities.compiler) and compiler.front_ends:  # apart, so that a replay gets it
                self._require_driver()
                unit = self._build("lower", unit, doing="making SPIR-V")
            self._load(Module(name, unit))
        # A Python JIT has only imported the file so far.
        timing = timed(compiler.name, started) if compiler and not self.chain.compiler.needs_types else None
        return Artifact(unit, timing=timing)


def _outline(launch: Launch) -> Launch:
    return replace(launch, memory=bytearray())


def _close_once_started(compilers: Future[CompilerPool] | None) -> None:
    if compilers and not compilers.exception():
        compilers.result().close()


def _posing(device: Capabilities, arch: str, backend: Backend) -> Capabilities:
    older = backend.targets().get(arch)
    if device.backend != "cuda" or not older or not satisfies(device.arch, arch):
        cause = f"{device.target} cannot run the code of {arch}"
        raise Unavailable(State.NO_DEVICE, cause, "--as must be an NVIDIA architecture no later than the GPU's own")
    shared_bytes = min(older.shared_bytes, device.shared_bytes)
    return replace(older, model=device.model, driver=device.driver, shared_bytes=shared_bytes, chip=device.arch)
