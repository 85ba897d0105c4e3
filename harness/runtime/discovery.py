"""Which back ends there are, and which devices a run uses."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points

from lanewise.build.offline import OfflineTarget
from lanewise.capabilities import Capabilities
from lanewise.errors import MachineFault, State, Unavailable, UsageError, unknown
from lanewise.runtime.connection import Connection
from lanewise.runtime.interface import Backend, Wheels
from lanewise.runtime.probe import RunsNothing
from lanewise.runtime.service import ask
from lanewise.runtime.setup import Setup
from lanewise.runtime.worker import Worker

HOST_DEVICES = ("host:32", "host:64")


@cache
def backend_names() -> tuple[str, ...]:
    return tuple(sorted(entry_points(group="lanewise.backends").names))


@cache
def load_backend(name: str) -> Backend:
    if name not in backend_names():
        raise unknown("back end", name, backend_names())
    entry = entry_points(group="lanewise.backends")[name]
    try:
        backend: Backend = entry.load()
    except Exception as error:
        cause = f"importing {entry.value} raised {type(error).__name__}: {error}"
        raise Unavailable(State.BROKEN, cause, "reinstall or remove the package that provides it") from error
    return backend


def device_names(given: Sequence[str]) -> list[str]:
    """Names as a user typed them, checked, with `host` spelt out and none twice."""
    names = [name.strip().lower() for listed in given for name in listed.split(",")]
    names = [each for name in names for each in (HOST_DEVICES if name == "host" else [name])]
    for name in names:
        backend, colon, selector = name.partition(":")
        try:
            selectors = load_backend(backend).selectors
        except Unavailable:
            continue  # connecting will report it
        if colon and not (selector and re.fullmatch(selectors, selector)):
            forms = ", ".join(f"{backend}:{form}".rstrip(":") for form in selectors.replace(r"\d+", "N").split("|"))
            raise UsageError(f"unknown device {name!r}; this back end's are {forms}")
    return list(dict.fromkeys(names))


def connect(name: str, setup: Setup) -> Connection:
    return Connection(name, load_backend(name.partition(":")[0]), setup)


def _usable_backends() -> Iterator[Backend]:
    for name in backend_names():
        with suppress(Unavailable):
            yield load_backend(name)


def releases() -> dict[str, Wheels]:
    return {name: wheels for backend in _usable_backends() for name, wheels in backend.releases.items()}


def static_target(name: str) -> tuple[Backend, Capabilities]:
    """An architecture to build for, as `sm_80`, `cuda/sm_80` or `host:32`."""
    wanted = name.lower().replace(":", "/")
    known: dict[str, tuple[Backend, Capabilities]] = {}
    for backend in _usable_backends():
        if (
            not backend.compiler
            and wanted.partition("/")[0] == backend.name
            and wanted.partition("/")[2] not in backend.targets()
        ):
            raise UsageError(
                f"cannot build or pack for {name}: only the device's own runtime compiles its kernels; "
                "use `lanewise run --toolchain` on that device"
            )
        for arch, capabilities in backend.targets().items():
            known[f"{backend.name}/{arch}"] = backend, capabilities
            if not arch.isdigit():
                known.setdefault(arch, (backend, capabilities))
    if wanted not in known:
        raise unknown("target", name, [each for each in known if ("/" in each) == ("/" in wanted)])
    return known[wanted]


def device_for(target: str) -> str:
    """The first device that could have this target: `cuda` for cuda/sm_90, `host:32` for host/32."""
    backend, _, arch = target.partition("/")
    return f"{backend}:{arch}" if re.fullmatch(load_backend(backend).selectors, arch) else backend


def find_devices(backend: str) -> list[str]:
    """The name of each device of one back end. Raises Unavailable if there is none."""
    record = load_backend(backend)
    worker = Worker(record.interpreter(None) if record.interpreter else None)
    try:
        return [f"{backend}:{selector}".rstrip(":") for selector in ask(worker, "find", record.driver)]
    finally:
        worker.close()


@dataclass
class Selection:
    """The devices of a run: each one connected, or else with the reason why it is not."""

    devices: Mapping[str, Connection | OfflineTarget | Unavailable]
    warnings: list[str] = field(default_factory=list)
    _baselines: dict[str, Connection | OfflineTarget | Unavailable] = field(default_factory=dict)

    def baseline(self, name: str) -> Connection | OfflineTarget | Unavailable:
        """That device without the run's compiler options and variables. It opens when it is first wanted."""
        if name not in self._baselines:
            try:
                device = self.devices[name]
                self._baselines[name] = device if isinstance(device, Unavailable) else device.open_baseline()
            except Unavailable as problem:
                self._baselines[name] = problem
        return self._baselines[name]

    @property
    def connected(self) -> list[Connection | OfflineTarget]:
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


def select(names: Sequence[str], setup: Setup, place: Place = _as_named) -> Selection:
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
    devices = _connect_all(_as_named(["sycl:cpu"]), setup)
    if isinstance(sycl := devices["sycl:cpu"], Unavailable) and not isinstance(sycl, RunsNothing | MachineFault):
        if sycl.state is not State.NOT_INSTALLED or setup.toolchain:
            warnings.append(f"device sycl:cpu: {sycl}")
        devices = _connect_all(_as_named(HOST_DEVICES), setup)
    return Selection(devices, warnings)


def select_target(name: str, setup: Setup) -> Selection:
    try:
        return Selection({name: OfflineTarget(name, *static_target(name), setup)})
    except Unavailable as problem:
        return Selection({name: problem})


def _with_way_round(gpu: Connection | Unavailable) -> Connection | Unavailable:
    if isinstance(gpu, Connection | MachineFault):
        return gpu
    fix = f"{gpu.fix}; or, to leave this GPU untested, name another device"
    return Unavailable(gpu.state, f"its GPU is visible, but {gpu.cause}", fix)


def _connect_all(names: Mapping[str, str], setup: Setup) -> dict[str, Connection | Unavailable]:
    def attempt(name: str) -> Connection | Unavailable:
        try:
            return connect(name, setup)
        except Unavailable as problem:
            return problem

    with ThreadPoolExecutor(len(names) or 1) as pool:
        return dict(zip(names, pool.map(attempt, names.values()), strict=True))
