"""Which devices a run uses."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from lanewise.build.chain import Choice, serves
from lanewise.build.options import DeviceOptions
from lanewise.execute.offline import OfflineTarget
from lanewise.execute.session import DeviceSession, RunsNothing
from lanewise.execute.target import Target
from lanewise.model.errors import MachineFault, State, Unavailable, WrongCompiler
from lanewise.process.service import ask
from lanewise.process.subprocess import Subprocess
from lanewise.support.registry import (
    backend_names,
    compilers,
    device_for,
    device_names,
    load_backend,
    static_target,
    usable_backends,
)


def connect(name: str, setup: DeviceOptions) -> DeviceSession:
    """Open one device. Raises Unavailable."""
    backend = load_backend(name.partition(":")[0])
    if setup.sanitize:
        if not backend.sanitized:
            cause = f"{backend.name} devices cannot run under {setup.sanitize}"
            raise Unavailable(State.NO_DEVICE, cause, "--sanitize works only on cuda and host devices")
        backend = backend.sanitized(setup.sanitize)
    return DeviceSession(name, backend, setup)


def find_devices(backend: str) -> list[str]:
    """The name of each device of one back end. Raises Unavailable if there is none."""
    record = load_backend(backend)
    worker = Subprocess(record.interpreter(None))
    try:
        return [f"{backend}:{selector}".rstrip(":") for selector in ask(worker, "find", record.driver)]
    finally:
        worker.close()


@dataclass
class Selection:
    """The devices of a run: each one connected, or else with the reason why it is not."""

    devices: Mapping[str, Target | Unavailable]
    warnings: list[str] = field(default_factory=list)
    _baselines: dict[str, Target | Unavailable] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for device in self.connected:
            tested = device.chain.compiler.name
            for other in device.chain.others_in_toolchain():
                self.warnings.append(
                    f"this run tests the toolchain's {tested}; to test its {other}, pass --compiler {other}"
                )

    def baseline(self, name: str) -> Target | Unavailable:
        """That device without the run's compiler options and variables. It opens when it is first wanted."""
        if name not in self._baselines:
            device = self.devices[name]
            self._baselines[name] = device if isinstance(device, Unavailable) else _opened(device.open_baseline)
        return self._baselines[name]

    @property
    def connected(self) -> list[Target]:
        return [device for device in self.devices.values() if not isinstance(device, Unavailable)]

    @property
    def problems(self) -> list[str]:
        return [f"device {name}: {why}" for name, why in self.devices.items() if isinstance(why, Unavailable)]

    @property
    def machine_failed(self) -> bool:
        return any(isinstance(device, MachineFault) for device in self.devices.values())

    def close(self) -> None:
        for device in (*self.devices.values(), *self._baselines.values()):
            if not isinstance(device, Unavailable):
                device.close()


Place = Callable[[Sequence[str]], Mapping[str, str]]  # from names to the device that each is to mean


def _as_named(names: Sequence[str]) -> dict[str, str]:
    return {name: name for name in names}


def select(names: Sequence[str], setup: DeviceOptions, place: Place = _as_named) -> Selection:
    """The named devices; or else a pack's, or the GPUs; or, only where no GPU hardware is visible, the CPU."""
    if names:
        return Selection(_connect_all(place(names), setup))
    if setup.pack:
        return Selection(_connect_all(place([device_for(setup.pack.target)]), setup))
    gpus, warnings = [], []
    for backend in backend_names():
        try:
            gpus.append(load_backend(backend).visible_gpu())
        except Unavailable as problem:
            warnings.append(f"back end {backend}: {problem}")
    if visible := [name for name in gpus if name]:
        devices = _connect_all(place(visible), setup)
        return Selection({name: _with_way_round(device) for name, device in devices.items()}, warnings)
    if missing := _gpu_required_by(setup.choice.compiler):
        return Selection(missing, warnings)
    devices = _connect_all(_as_named(["sycl:cpu"]), setup)
    if isinstance(sycl := devices["sycl:cpu"], Unavailable) and not isinstance(sycl, RunsNothing | MachineFault):
        if sycl.state is not State.NOT_INSTALLED or setup.choice != Choice():
            warnings.append(f"device sycl:cpu: {sycl}")
        devices = _connect_all(_as_named(device_names(["host"])), setup)
    return Selection(devices, warnings)


def select_target(name: str, setup: DeviceOptions) -> Selection:
    """One to build for, with no device."""
    return Selection({name: _opened(lambda: OfflineTarget(name, *static_target(name), setup))})


def _gpu_required_by(name: str | None) -> dict[str, Unavailable]:
    """The device that is missing, if the named compiler builds for no CPU device on which a run could fall back."""
    compiler = compilers().get(name or "")
    served = [backend for backend in usable_backends() if compiler and serves(compiler, backend)]
    gpus = [backend.name for backend in served if not backend.simulates]
    if not gpus or {"sycl", "host"}.intersection(gpus):
        return {}
    cause = f"{name} builds for {' and '.join(gpus)} devices, and no such GPU is visible"
    fixes = [f"to run on the simulator, pass --device {backend.name}" for backend in served if backend.simulates]
    fixes.append("to compile with no GPU, use `lanewise build --target ARCH`")
    return {gpus[0]: Unavailable(State.NO_DEVICE, cause, "; or, ".join(fixes))}


def _with_way_round(gpu: Target | Unavailable) -> Target | Unavailable:
    if isinstance(gpu, Target | MachineFault):
        return gpu
    fix = f"{gpu.fix}; or, to leave this GPU untested, choose another device with --device"
    error = WrongCompiler if isinstance(gpu, WrongCompiler) else Unavailable
    return error(gpu.state, f"its GPU is visible, but {gpu.cause}", fix)


def _connect_all(names: Mapping[str, str], setup: DeviceOptions) -> dict[str, Target | Unavailable]:
    with ThreadPoolExecutor(len(names) or 1) as pool:
        opened = pool.map(_opened, [partial(connect, name, setup) for name in names.values()])
        return dict(zip(names, opened, strict=True))


def _opened(opener: Callable[[], Target]) -> Target | Unavailable:
    try:
        return opener()
    except Unavailable as problem:
        return problem
