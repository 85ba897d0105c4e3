"""A run's options, checked once."""

import argparse
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from lanewise.build.builder import usable_cores
from lanewise.build.choice import choose
from lanewise.build.options import DeviceOptions
from lanewise.build.packs import Pack
from lanewise.model.errors import ExitCode, MachineFault, Unavailable, UsageError
from lanewise.model.options import CHAIN_OPTIONS, WORKERS_PER_GPU, compiler_options
from lanewise.model.stages import DRIVER
from lanewise.plugin.distributed.gpu_assignment import Placement, Slot
from lanewise.plugin.distributed.shards import Shard
from lanewise.process.subprocess import Surroundings
from lanewise.results.config import ProjectConfig, Require, load_config
from lanewise.support.registry import device_names, static_target

_TRIAGED = 20


@dataclass(frozen=True)
class Command:
    """What `lanewise run`, `build` or `selftest` was asked for."""

    suites: list[str]  # relative to the built-in suites' folder
    paths: list[str]
    build_for: str | None = None
    recorded: bool = True  # or else the command judges the cases itself
    chose_workers: bool = False  # as nobody gave -n
    namesakes: list[str] = field(default_factory=list)  # the suites whose name a folder of the user's has too


@dataclass(frozen=True)
class RunOptions:
    """From the command line and lanewise.toml."""

    command: Command | None  # None under plain pytest
    devices: list[str]  # as named, or else as required; empty for the default
    tier: str
    seed: int
    out: Path | None
    overwrite: bool
    strict: bool
    no_batch: bool  # of users' kernels
    repeat: int
    triage: int  # how many failures get it
    config: ProjectConfig
    setup: DeviceOptions
    chain: dict[str, str]  # those of --compiler, --toolchain and --assembler that were given, as they were typed
    prebuilt: str | None
    placement: Placement
    shard: Shard | None

    @property
    def own_exit_codes(self) -> bool:
        named = self.devices or self.chain or self.prebuilt or self.shard or self.placement.each_device
        return bool(self.command or named or self.require != Require())

    @property
    def require(self) -> Require:
        """It describes a runner, which a machine that only builds is not."""
        return Require() if self.build_for else self.config.require

    @property
    def build_for(self) -> str | None:
        return self.command.build_for if self.command else None

    @classmethod
    def read(cls, config: pytest.Config) -> "RunOptions":
        option, worker = config.option, getattr(config, "workerinput", {})
        command = Command(**json.loads(option.lw_command)) if option.lw_command else None
        names_a_case = any("[" in target for target in (command.suites if command else config.args))
        here = config.invocation_params.dir
        for arch in filter(None, [option.lw_as, command.build_for if command else None]):
            static_target(arch)
        for name, least in (("repeat", 1), ("triage", 0), ("workers-per-gpu", 1)):
            if (count := getattr(option, f"lw_{name}".replace("-", "_"))) is not None and count < least:
                raise UsageError(f"--{name} must be at least {least}, not {count}")
        # Somebody's plain pytest run does not have its tests rerun unasked.
        triage = _TRIAGED if (command and not command.build_for) or (not command and option.lw_out) else 0
        users = load_config(None if option.lw_config is None else here / option.lw_config, here)
        required = [] if option.lw_prebuilt or (command and command.build_for) else list(users.require.devices)
        slot = Slot(*worker["lanewise"]["slot"]) if "lanewise" in worker else Slot(of=worker.get("workercount", 1))
        spreads = not (command and command.chose_workers)
        placement = Placement(slot, option.lw_workers_per_gpu or WORKERS_PER_GPU, option.lw_each_device, spreads)
        return cls(
            command=command,
            devices=device_names(option.lw_device or []) or required,
            tier=option.lw_tier or ("full" if names_a_case else "standard"),
            seed=option.lw_seed or 0,
            out=here / option.lw_out if option.lw_out else None,
            overwrite=option.lw_overwrite,
            strict=option.lw_strict,
            no_batch=option.lw_no_batch,
            repeat=option.lw_repeat or 1,
            triage=triage if option.lw_triage is None else option.lw_triage,
            config=users,
            chain={name: typed for name in CHAIN_OPTIONS if (typed := getattr(option, f"lw_{name}"))},
            prebuilt=option.lw_prebuilt,
            placement=placement,
            shard=None if option.lw_shard is None else Shard.parse(option.lw_shard),
            setup=_setup(option, here, placement),  # last, since it may start a long download
        )


def _setup(option: argparse.Namespace, here: Path, placement: Placement) -> DeviceOptions:
    seconds = DeviceOptions.launch_seconds if option.lw_timeout is None else option.lw_timeout
    if not (math.isfinite(seconds) and seconds > 0):
        raise UsageError(f"the timeout must be a positive number of seconds, not {seconds}")
    cores, workers = usable_cores(), placement.slot.of
    common = DeviceOptions(
        launch_seconds=seconds,
        own_cores=max(1, cores // workers),
        sanitize=option.lw_sanitize,
        surroundings=replace(Surroundings.now(), folder=here),  # a test's module may have left it by now
    )
    # An empty name, as from an unset variable, is an error too: it must not mean the installed compiler.
    if option.lw_prebuilt is not None:
        for name in (*CHAIN_OPTIONS, "compiler-option", "as"):
            if getattr(option, f"lw_{name}".replace("-", "_")) is not None:
                raise UsageError(f"--{name} cannot apply to --prebuilt, whose kernels are already compiled")
        pack = Pack(here / option.lw_prebuilt)
        static_target(pack.target)  # its back end may not be installed here
        return replace(common, pack=pack, compiles=False)
    if option.lw_as and option.lw_assembler not in (None, DRIVER):
        raise UsageError("--as runs PTX, so the driver is its assembler; leave --assembler out")
    return replace(
        common,
        choice=choose(option.lw_compiler, option.lw_toolchain, option.lw_assembler, here),
        build_threads=max(1, cores // min(workers, placement.workers_per_gpu)),
        pose_as=option.lw_as and option.lw_as.lower(),
        compiler_options=compiler_options(option.lw_compiler_option),
    )


@contextmanager
def usage_errors(where: str = "") -> Iterator[None]:
    """End the run with pytest's own errors, in place of ours."""
    try:
        yield
    except UsageError as error:
        raise pytest.UsageError(f"{where}{error}") from None
    except Unavailable as problem:
        pytest.exit(f"{where}{problem}", ExitCode.INCOMPLETE if isinstance(problem, MachineFault) else ExitCode.MISSING)
