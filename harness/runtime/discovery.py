"""Which back ends there are, and which devices a run uses."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points

from lanewise.build.offline import OfflineTarget
from lanewise.capabilities import Capabilities
from lanewise.errors import State, Unavailable, UsageError, unknown
from lanewise.runtime.connection import Connection, Setup
from lanewise.runtime.interface import Backend
from lanewise.runtime.service import ask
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
        if colon and not re.fullmatch(selectors, selector):
            forms = ", ".join(f"{backend}:{form}" for form in selectors.replace(r"\d+", "N").split("|"))
            raise UsageError(f"unknown device {name!r}; this back end's are {forms}")
    return list(dict.fromkeys(names))


def connect(name: str, setup: Setup) -> Connection:
    return Connection(name, load_backend(name.partition(":")[0]), setup)


def static_target(name: str) -> tuple[Backend, Capabilities]:
    """An architecture to build for, as `sm_80` or as `cuda/sm_80`."""
    known: dict[str, tuple[Backend, Capabilities]] = {}
    for backend_name in backend_names():
        with suppress(Unavailable):
            backend = load_backend(backend_name)
            known |= {arch: (backend, capabilities) for arch, capabilities in backend.targets().items()}
    if (arch := name.lower().rpartition("/")[2]) not in known:
        raise unknown("target", name, known)
    return known[arch]


def find_devices(backend: str) -> list[str]:
    """The name of each device of one back end. Raises Unavailable if there is none."""
    worker = Worker()
    try:
        return [f"{backend}:{selector}" for selector in ask(worker, "find", load_backend(backend).driver)]
    finally:
        worker.close()


@dataclass
class Selection:
    """The devices of a run: each one connected, or else with the reason why it is not."""

    devices: Mapping[str, Connection | OfflineTarget | Unavailable]
    warnings: list[str] = field(default_factory=list)

    @property
    def connected(self) -> list[Connection | OfflineTarget]:
        return [device for device in self.devices.values() if not isinstance(device, Unavailable)]

    @property
    def problems(self) -> list[str]:
        return [f"device {name}: {why}" for name, why in self.devices.items() if isinstance(why, Unavailable)]

    def close(self) -> None:
        for connection in self.connected:
            connection.close()


def select(names: Sequence[str], setup: Setup) -> Selection:
    """The named devices; or else the GPUs; or, only where no GPU hardware is visible, the CPU."""
    if names:
        return Selection(_connect_all(names, setup))
    gpus, warnings = [], []
    for backend in backend_names():
        try:
            gpus.append(load_backend(backend).visible_gpu())
        except Unavailable as problem:
            warnings.append(f"back end {backend}: {problem}")
    if visible := [name for name in gpus if name]:
        devices = _connect_all(visible, setup)
        return Selection({name: _with_way_round(device) for name, device in devices.items()}, warnings)
    devices = _connect_all(["sycl:cpu"], setup)
    if isinstance(sycl := devices["sycl:cpu"], Unavailable):
        if sycl.state is not State.NOT_INSTALLED:
            warnings.append(f"device sycl:cpu: {sycl}")
        devices = _connect_all(HOST_DEVICES, setup)
    return Selection(devices, warnings)


def select_target(name: str, setup: Setup) -> Selection:
    try:
        return Selection({name: OfflineTarget(name, *static_target(name), setup)})
    except Unavailable as problem:
        return Selection({name: problem})


def _with_way_round(gpu: Connection | Unavailable) -> Connection | Unavailable:
    if isinstance(gpu, Connection):
        return gpu
    fix = f"{gpu.fix}; or, to leave this GPU untested, name another device"
    return Unavailable(gpu.state, f"its GPU is visible, but {gpu.cause}", fix)


def _connect_all(names: Sequence[str], setup: Setup) -> dict[str, Connection | Unavailable]:
    def attempt(name: str) -> Connection | Unavailable:
        try:
            return connect(name, setup)
        except Unavailable as problem:
            return problem

    with ThreadPoolExecutor(len(names)) as pool:
        return dict(zip(names, pool.map(attempt, names), strict=True))
