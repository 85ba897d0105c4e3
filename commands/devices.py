"""List each back end with its devices, or with what it lacks."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from lanewise.model.errors import State, Unavailable, UnknownArchitecture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of objects, one for each back end")


def execute(options: argparse.Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from lanewise.support.registry import backend_names

    with ThreadPoolExecutor() as pool:
        backends = list(pool.map(_probe, backend_names()))
    print(
        json.dumps(backends, indent=2)
        if options.json
        else "\n".join(line for each in backends for line in _lines(each))
    )
    return 0


def _probe(backend: str) -> dict[str, Any]:
    from lanewise.build.options import DeviceOptions
    from lanewise.execute.discovery import connect, find_devices
    from lanewise.results.file import describe_device
    from lanewise.support.registry import load_backend

    devices, problems, others = [], [], []
    try:
        for name in find_devices(backend):
            try:
                connection = connect(name, DeviceOptions())
            except Unavailable as problem:
                # A simulator offers chips that the machine was never set up for, and is none the worse for it.
                if isinstance(problem, UnknownArchitecture) and load_backend(backend).simulates:
                    others.append({"name": name, "cause": problem.cause, "fix": problem.fix})
                    continue
                problems.append(Unavailable(problem.state, f"{name}: {problem.cause}", problem.fix))
                continue
            connection.close()
            devices.append(describe_device(name, connection.capabilities))
    except Unavailable as problem:
        problems.append(problem)
    if not devices and not problems:
        problems.append(Unavailable(State.NO_DEVICE, "the driver lists no device", "check the driver"))
    state = (
        {"state": problems[0].state, "cause": problems[0].cause, "fix": problems[0].fix}
        if problems
        else {"state": State.READY}
    )
    return {"backend": backend, **state, "devices": devices, "needing_another_compiler": others}


def _lines(backend: dict[str, Any]) -> Iterator[str]:
    yield f"{backend['backend']}: {backend['state']}"
    for key in ("cause", "fix"):
        if key in backend:
            yield f"  {key}: {backend[key]}"
    for device in backend["devices"]:
        how = "".join(f", {key}" for key in ("emulated", "simulated") if device[key])
        yield f"  {device['name']}: {device['model']} ({device['target']}{how})"
        if compiler := device["compiler"]:
            yield f"    compiler: {compiler['name']} {compiler['version']} ({compiler['path']})"
            for each in compiler.get("front_ends", ()):
                yield f"    front end: {each['name']} {each['version']} ({each['path']})"
            yield f"    its build: {compiler['build']}"
        yield f"    sub-group sizes: {', '.join(map(str, device['sub_group_sizes'])) or 'none'}"
        yield f"    a group: up to {device['group_size']} threads and {device['shared_bytes']} bytes of shared memory"
        yield f"    features: {', '.join(device['features']) or 'none'}"
        yield f"    optional types: {', '.join(device['types'])}"
    for other in backend["needing_another_compiler"]:
        yield f"  {other['name']}: needs another compiler"
        yield from (f"    {key}: {other[key]}" for key in ("cause", "fix"))
