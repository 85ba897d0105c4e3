"""One device for the length of a run: its driver's process, its compiler, and what is loaded on it."""

import copy
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from lanewise.build.builder import EMPTY, Builder, Module
from lanewise.build.chain import takes_only_ptx
from lanewise.build.compilers import CompilerPool, as_compile_failure
from lanewise.build.from_source import PoolBuilder, Prebuilder
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Pack, PackBuilder
from lanewise.build.toolchains import require_from
from lanewise.execute.probe import require_working
from lanewise.model.architectures import satisfies
from lanewise.model.capabilities import Capabilities, CompilerInfo
from lanewise.model.errors import Failure, Kind, State, Unavailable
from lanewise.model.interface import Backend, Launch
from lanewise.model.stages import DRIVER, PTX, Unit
from lanewise.process.service import BUILD_SECONDS, Service

_MODULES_KEPT = 32
_CORES_TO_BUSY_WAIT = 4


class DeviceSession:
    def __init__(self, name: str, backend: Backend, setup: DeviceOptions) -> None:
        """Raises Unavailable if the device or its compiler cannot be used."""
        self.chain = chain = setup.chain(backend)
        self.name = name
        self.backend = backend
        self.launch_seconds = setup.launch_seconds
        self.compiles = setup.compiles
        self._setup = setup
        self._selector = name.partition(":")[2]
        self._driver = _driver_service(backend, self._selector, setup)
        self._loaded: dict[str, None] = {}  # module names, least recently used first
        with ThreadPoolExecutor(1) as beside, ExitStack() as undo:
            compilers = beside.submit(CompilerPool.of, chain, setup) if chain.gives and setup.compiles else None
            undo.callback(self._driver.stop)
            undo.callback(_close_once_started, compilers)
            self.capabilities: Capabilities = self._driver.start()
            if setup.pose_as:
                self.capabilities = _posing(self.capabilities, setup.pose_as, backend)
            if setup.pack:
                self.builder = self._from_pack(setup.pack)
            else:
                self.builder = self._from_pool(compilers.result()) if compilers else self._from_driver()
            undo.callback(self.builder.close)
            if setup.compiles or (setup.pack and isinstance(self.builder.build(EMPTY).module, Module)):
                require_working(self)
            undo.pop_all()

    @property
    def has_guard_pages(self) -> bool:
        return self.backend.guard_pages(self.capabilities) and not self._setup.sanitize

    @property
    def compiler_settings(self) -> list[str]:
        return self._setup.compiler_settings(self.backend, self.capabilities.compiler)

    def open_baseline(self) -> "DeviceSession":
        """The same device and compiler, without those settings. Raises Unavailable."""
        setup = self._setup.baseline(self.backend, self.capabilities.compiler)
        if not self.chain.gives:
            return DeviceSession(self.name, self.backend, setup)
        other = copy.copy(self)  # with the same driver, since a GPU may take only one process
        other._setup = setup
        if setup.pack:
            other.builder = other._from_pack(setup.pack)
        else:
            other.builder = other._from_pool(CompilerPool.of(self.chain, setup))
        return other

    def _adopt(self, compiler: CompilerInfo, *, by_driver: bool) -> None:
        if by_driver:
            compiler = compiler.assembled_by(self._driver.ask("assembler"))
            self.capabilities = replace(self.capabilities, assembler=f"{DRIVER} ({self.capabilities.driver})")
        dialects = (PTX,) if takes_only_ptx(compiler) else self.capabilities.dialects
        self.capabilities = replace(self.capabilities, compiler=compiler, dialects=dialects)

    def _from_pack(self, pack: Pack) -> Builder:
        if pack.target != self.capabilities.target:
            cause = f"{pack.path} is built for {pack.target}, but the device is {self.capabilities.target}"
            raise Unavailable(State.NO_DEVICE, cause, f"build a pack with --target {self.capabilities.target}")
        self._adopt(pack.compiler, by_driver=pack.compiler.last_stage.name == DRIVER)
        return PackBuilder(self.capabilities, pack, self._setup.surroundings.folder)

    def _from_pool(self, compilers: CompilerPool) -> Builder:
        self._adopt(compilers.info, by_driver=self.chain.ends_in_driver)
        builder = PoolBuilder(self.capabilities, compilers, self._setup)
        if self.chain.ends_in_driver and (failure := self._failure_to_load(builder.build(EMPTY).module)):
            # A driver refuses the PTX of a toolchain newer than itself, which is no fault of any kernel.
            cause = f"the PTX of {compilers.info.name} {compilers.info.version} does not run: {failure.detail}"
            raise Unavailable(State.BROKEN, cause, "name a --toolchain that is no newer than the driver")
        return builder

    def _from_driver(self) -> Builder:
        setup, backend = self._setup, self.backend
        require_from(setup.choice.toolchain, compiler := self.capabilities.compiler)
        self.capabilities = replace(self.capabilities, compiler=compiler and compiler.with_stages())
        builder = Builder(
            self.capabilities,
            self._compile_in_driver,
            threads=0,
            options=setup.compiler_options,
            here=setup.surroundings.folder,
        )
        if backend.prebuilds and (info := self._driver.ask("prebuilding")):
            copies = CompilerPool(backend.driver, self._selector, setup.choice.toolchain, setup=setup, info=info)
            return Prebuilder(self.capabilities, copies, setup, builder)
        if not backend.interpreter:  # whose few options are all in `accepted_flags`
            builder.try_options()
        return builder

    def specialise(self, module: Module, launch: Launch) -> None:
        """Compile a Python kernel for this launch's types, under a compiler's deadline. Others need nothing."""
        if not self.backend.interpreter:
            return
        self._load(module)
        outline, doing = replace(launch, memory=bytearray()), f"compiling {launch.entry}"
        try:
            self._driver.call("specialise", module.name, outline, doing=doing, seconds=BUILD_SECONDS)
        except Failure as failure:
            raise as_compile_failure(failure) from None

    def launch(self, module: Module, launch: Launch, *, seconds: float | None = None) -> bytearray:
        """The launch's memory as the kernel left it. `seconds` is a deadline in place of the run's."""
        self._load(module)
        self.specialise(module, launch)
        outline, doing = replace(launch, memory=bytearray()), f"kernel {launch.entry}"
        seconds = seconds or self.launch_seconds
        spin = self.capabilities.gpu and self._setup.own_cores >= _CORES_TO_BUSY_WAIT
        try:
            memory: bytearray = self._driver.call(
                "launch", module.name, outline, doing=doing, seconds=seconds, memory=launch.memory, spin=spin
            )
        except Failure as failure:
            if failure.kind not in (Kind.LAUNCH, Kind.SUB_GROUP_SIZE):  # those two never started the kernel
                print(self._driver.printed() if self._driver.running else "", end="")  # as a failed assert's words
                self.restart_driver()
            raise
        print(self._driver.printed(), end="")  # a kernel's printf, for pytest to capture
        return memory

    def restart_driver(self) -> None:
        """Give the next launch a fresh process: a faulty kernel may have damaged this one."""
        self._driver.stop()

    def close(self) -> None:
        self._driver.kill_nowait()  # a GPU's context is slow to go, so it goes while the compilers do
        self.builder.close()
        self._driver.stop()

    def _load(self, module: Module) -> None:
        self._forget_if_stopped()
        if module.name not in self._loaded:
            evicted = next(iter(self._loaded)) if len(self._loaded) == _MODULES_KEPT else None
            if evicted:
                del self._loaded[evicted]
            doing = "building the module" if isinstance(module.content, Unit) else "loading the module"
            self._driver.call("load", module.name, module.content, evicted, doing=doing, seconds=BUILD_SECONDS)
        self._loaded.pop(module.name, None)
        self._loaded[module.name] = None

    def _forget_if_stopped(self) -> None:
        if not self._driver.running:
            self._loaded.clear()

    def _failure_to_load(self, module: Module | Failure) -> Failure | None:
        if isinstance(module, Failure):
            return module
        try:
            self._load(module)
        except Failure as failure:
            return failure
        return None

    def _compile_in_driver(self, name: str, unit: Unit, *, wait: bool) -> Unit:
        try:
            if (compiler := self.capabilities.compiler) and compiler.front_ends:  # apart, so that a replay gets it
                self._forget_if_stopped()
                unit = self._driver.call("lower", unit, doing="making SPIR-V", seconds=BUILD_SECONDS)
            self._load(Module(name, unit))
        except Failure as failure:
            raise as_compile_failure(failure) from None
        return unit


def _close_once_started(compilers: Future[CompilerPool] | None) -> None:
    if compilers and not compilers.exception():
        compilers.result().close()


def _driver_service(backend: Backend, selector: str, setup: DeviceOptions) -> Service:
    driver, toolchain, interpreter = backend.driver, setup.choice.toolchain, None
    if setup.sanitize and backend.sanitized:
        driver, interpreter = backend.sanitized(setup.sanitize)
    elif backend.interpreter:  # the toolchain is then the environment that the driver finds itself in
        toolchain, interpreter = None, backend.interpreter(toolchain)
    return Service(driver, selector, toolchain, interpreter=interpreter, surroundings=setup.surroundings)


def _posing(device: Capabilities, arch: str, backend: Backend) -> Capabilities:
    older = backend.targets().get(arch)
    if device.backend != "cuda" or not older or not satisfies(device.arch, arch):
        cause = f"{device.target} cannot run the code of {arch}"
        raise Unavailable(State.NO_DEVICE, cause, "--as takes an NVIDIA architecture up to the GPU's own")
    return replace(
        older,
        model=device.model,
        driver=device.driver,
        shared_bytes=min(older.shared_bytes, device.shared_bytes),
        chip=device.arch,
    )
