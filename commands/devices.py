"""List the devices that this machine can use.

A back end is ready, not installed, without a device, or broken. For a back end that is not ready, the list shows the
cause and how to fix it.
"""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from lanewise.model.errors import State, Unavailable, UnknownArchitecture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON: a list with an object for each back end")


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
    from concurrent.futures import ThreadPoolExecutor

    from lanewise.execute.discovery import find_devices
    from lanewise.support.registry import load_backend

    devices, problems, others = [], [], []
    try:
        names, simulates = find_devices(backend), load_backend(backend).simulates
        with ThreadPoolExecutor(None if simulates else 1) as pool:  # real devices may share a driver
            for name, found in zip(names, pool.map(_described, names), strict=True):
                # A simulator offers chips that the machine was never set up for, and is none the worse for it.
                if isinstance(found, UnknownArchitecture) and simulates:
                    others.append({"name": name, "cause": found.cause, "fix": found.fix})
                elif isinstance(found, Unavailable):
                    problems.append(Unavailable(found.state, f"{name}: {found.cause}", found.fix))
                else:
                    devices.append(found)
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


def _described(name: str) -> dict[str, Any] | Unavailable:
    from lanewise.build.options import DeviceOptions
    from lanewise.execute.discovery import connect
    from lanewise.results.file import describe_device

    try:
        connection = connect(name, DeviceOptions())
    except Unavailable as problem:
        return problem
    connection.close()
    return describe_device(name, connection.capabilities)


def _lines(backend: dict[str, Any]) -> Iterator[str]:
    yield f"{backend['backend']}: {backend['state']}"
    for key in ("cause", "fix"):
        if key in backend:
            yield f"  {key}: {backend[key]}"
    for device in backend["devices"]:
        how = "".join(f", {key.replace('_', ' ')}" for key in ("emulated", "simulated", "dry_run") if device[key])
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
