"""A run's options, checked once."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from lanewise.build.builder import usable_cores
from lanewise.errors import UsageError
from lanewise.runtime.connection import Setup
from lanewise.runtime.discovery import device_names, static_target


@dataclass(frozen=True)
class Command:
    """What `lanewise run` or `lanewise build` was asked for."""

    suites: list[str]  # relative to the built-in suites' folder
    paths: list[str]
    build_for: str | None = None


@dataclass(frozen=True)
class Settings:
    command: Command | None  # None under plain pytest
    devices: list[str]  # as named; empty for the default
    tier: str
    seed: int
    out: Path | None
    overwrite: bool
    strict: bool
    setup: Setup

    @property
    def own_exit_codes(self) -> bool:
        return bool(self.command or self.devices)

    @property
    def build_for(self) -> str | None:
        return self.command.build_for if self.command else None

    @classmethod
    def read(cls, config: pytest.Config) -> "Settings":
        option, worker = config.option, getattr(config, "workerinput", {})
        command = Command(**json.loads(option.lw_command)) if option.lw_command else None
        names_a_case = any("[" in target for target in (command.suites if command else config.args))
        seconds = Setup.launch_seconds if option.lw_timeout is None else option.lw_timeout
        if not (math.isfinite(seconds) and seconds > 0):
            raise UsageError(f"the timeout must be a positive number of seconds, not {seconds}")
        here = config.invocation_params.dir
        toolchain = (here / option.lw_toolchain).resolve() if option.lw_toolchain else None
        if toolchain and not toolchain.is_dir():
            raise UsageError(f"the toolchain {option.lw_toolchain} is not a folder")
        for arch in filter(None, [option.lw_as, command.build_for if command else None]):
            static_target(arch)
        threads = max(1, usable_cores() // worker.get("workercount", 1))
        return cls(
            command=command,
            devices=worker.get("lanewise_devices") or device_names(option.lw_device or []),
            tier=option.lw_tier or ("full" if names_a_case else "standard"),
            seed=option.lw_seed or 0,
            out=here / option.lw_out if option.lw_out else None,
            overwrite=option.lw_overwrite,
            strict=option.lw_strict,
            setup=Setup(toolchain, seconds, threads, option.lw_as and option.lw_as.lower()),
        )


@contextmanager
def usage_errors(where: str = "") -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(f"{where}{error}") from None
