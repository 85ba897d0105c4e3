"""Write a lanewise.toml that requires this machine's devices.

With this file, a run fails if the machine loses a device or one of its features.
"""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lanewise.model.errors import ExitCode, Unavailable, UsageError

if TYPE_CHECKING:
    from lanewise.model.capabilities import Capabilities

_DRAFT = """\
format = {format}

# A run that lacks any of this exits 6, so a runner that loses its device does not pass.
[require]
devices = {devices}
features = {features}
{advice}
min_native_cases = {native}

# A failure that you accept. The case still runs, and any other kind of failure still fails.
# [[waiver]]
# case = "warp/test_shuffle.py::test_xor[type=f16-*]"
# target = {target}
# compiler = {compiler}
# kind = "mismatch"
# ticket = "GPU-123"
# expires = {expires}
"""
_RAISE_IT = "# Raise this to the `native` count of your usual run."
_NONE_NATIVE = "# These devices are emulated, simulated or dry runs, so no case is native on them."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    device = "require this device. Repeat the option for several (default: the devices that `lanewise run` would use)"
    parser.add_argument("--device", action="append", default=[], metavar="DEVICE", help=device)
    parser.add_argument("--overwrite", action="store_true", help="replace the lanewise.toml in the current folder")


def execute(options: argparse.Namespace) -> int:
    from lanewise.results.config import NAME, find_config

    path = Path(NAME)
    if path.exists() and not options.overwrite:
        raise UsageError(f"{path} exists; edit it, or replace it and its waivers with --overwrite")
    above = None if options.overwrite else find_config(Path())
    if above:
        fix = "edit it, or pass --overwrite to write a file that replaces it in this folder and below"
        raise UsageError(f"{above} already applies here, and a new file would hide its requirements and waivers; {fix}")
    devices = _probe(options.device)
    try:
        with path.open("w" if options.overwrite else "x", encoding="utf-8") as file:
            file.write(_draft(devices))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    print(f"wrote {path}, which requires {', '.join(devices)}")
    if above:
        print(f"{above} no longer applies in this folder and below.")
    if not any(device.gpu for device in devices.values()):
        print("It requires no GPU. If this runner should have one, see `lanewise devices`.")
    return ExitCode.ACCEPTED


def _probe(names: list[str]) -> dict[str, "Capabilities"]:
    from lanewise.build.options import DeviceOptions
    from lanewise.execute.discovery import select
    from lanewise.support.registry import device_names

    selection = select(device_names(names), DeviceOptions())
    selection.close()
    for name, device in selection.devices.items():
        if isinstance(device, Unavailable):
            raise type(device)(device.state, f"device {name}: {device.cause}", device.fix)
    return {connection.name: connection.capabilities for connection in selection.connected}


def _draft(devices: Mapping[str, "Capabilities"]) -> str:
    from datetime import date, timedelta

    from lanewise.results.config import FORMAT

    first, *others = devices.values()
    native = not all(device.emulated or device.simulated or device.dry_run for device in devices.values())
    return _DRAFT.format(
        format=FORMAT,
        devices=json.dumps(list(devices)),
        features=json.dumps(sorted(first.features.intersection(*(device.features for device in others)))),
        advice=_RAISE_IT if native else _NONE_NATIVE,
        native=int(native),
        target=json.dumps(first.target),
        compiler=json.dumps(f"{first.compiler.name}=={first.compiler.version}" if first.compiler else "==1.0"),
        expires=date.today() + timedelta(days=90),
    )
