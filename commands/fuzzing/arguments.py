"""From the command line of `lanewise fuzz` to what a campaign is given."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

from lanewise.build import packs
from lanewise.build.builder import usable_cores
from lanewise.build.choice import choose, spelling_of
from lanewise.build.options import DeviceOptions
from lanewise.commands.fuzzing.campaign import Plan
from lanewise.commands.fuzzing.job import Job, Programs
from lanewise.commands.fuzzing.schedule import DEFAULT, batch_size, named_levels
from lanewise.commands.session import new_results_folder
from lanewise.model.errors import UsageError
from lanewise.model.options import CHAIN_OPTIONS, WORKERS_PER_GPU, compiler_options
from lanewise.model.stages import PTX
from lanewise.results.reader import read_run
from lanewise.support.registry import device_names, static_target

_PROGRAMS = 1000
_OF_THE_FIRST_PACKS = {"dialect": None, "levels": [DEFAULT], "basic": True, "skip_known": False}
_WORKERS_FOR_PTX = 16  # they seldom launch, and spend their time in making and interpreting programs
_PTX_BUILD_SECONDS = 20  # a module takes under one, and an assembler that hangs must not stall a campaign


def job_and_plan(options: argparse.Namespace) -> tuple[Job, Plan, int]:
    """With the number of workers. Raises UsageError."""
    _check(options)
    levels = named_levels(options.level or (), options.compiler_option or ())
    setup, out = _setup(options), Path(options.out or new_results_folder())
    programs = Programs(options.seed or 0, options.dialect, levels, options.basic, options.skip_known)
    first, count = options.first or 0, options.programs or (None if options.seconds else _PROGRAMS)
    if setup.pack:
        if out.resolve() == setup.pack.path.parent.resolve():
            raise UsageError(
                f"the results in {out} record which programs its pack contains; choose another --out folder"
            )
        programs, first, count = _packed(setup.pack, options)
    most = _WORKERS_FOR_PTX if programs.dialect == PTX and not setup.pack else WORKERS_PER_GPU
    workers = options.workers or min(usable_cores(), most, -(-(count or sys.maxsize) // batch_size(programs.dialect)))
    setup = replace(setup, build_threads=max(1, usable_cores() // workers))
    if programs.dialect == PTX and not options.target:
        setup = replace(setup, build_seconds=_PTX_BUILD_SECONDS)
    rerun = _rerun_options(options, setup)
    job = Job(_devices(options), options.target, setup, programs, out, rerun, emits=options.emit is not None)
    return job, Plan(first, count, options.seconds, options.triage), workers


def _check(options: argparse.Namespace) -> None:
    for name, least in (("programs", 1), ("first", 0), ("triage", 0), ("workers", 1)):
        if (count := getattr(options, name)) is not None and count < least:
            raise UsageError(f"{'-n' if name == 'workers' else f'--{name}'} must be at least {least}, not {count}")
    for name in ("seconds", "timeout"):
        if (seconds := getattr(options, name)) is not None and not (math.isfinite(seconds) and seconds > 0):
            raise UsageError(f"--{name} must be a positive number, not {seconds}")
    for one, others in (("prebuilt", (*CHAIN_OPTIONS, "compiler_option", "target", "level")), ("target", ("device",))):
        for other in others:
            if getattr(options, one) is not None and getattr(options, other) is not None:
                raise UsageError(f"--{other.replace('_', '-')} cannot be used with --{one}")
    if options.basic and options.dialect == PTX:
        raise UsageError("--basic cannot be used with --dialect ptx, which has only one mix of programs")
    if options.emit == "":  # as from an unset variable
        raise UsageError("--emit requires a folder, but its value is empty")


def _setup(options: argparse.Namespace) -> DeviceOptions:
    # Its programs are never built again, and would crowd out the kernels that will be.
    setup = DeviceOptions(launch_seconds=options.timeout or DeviceOptions.launch_seconds, cache_bytes=0)
    if options.prebuilt is not None:
        return replace(setup, pack=packs.Pack(Path(options.prebuilt)), compiles=False)
    return replace(
        setup,
        choice=choose(options.compiler, options.toolchain, options.assembler, Path.cwd(), options.dialect),
        compiler_options=compiler_options(options.compiler_option),
    )


def _devices(options: argparse.Namespace) -> list[str]:
    if options.target is not None:
        static_target(options.target)
    names = device_names([] if options.device is None else [options.device])
    if len(names) > 1:
        raise UsageError(f"--device must name a single device here, such as {names[0]}")
    return names


def _rerun_options(options: argparse.Namespace, setup: DeviceOptions) -> tuple[str, ...]:
    """For a pack they name its compiler, which a finding needs in order to be reduced."""
    chain = {name: getattr(options, name) for name in CHAIN_OPTIONS}
    if setup.pack:
        chain = spelling_of(setup.pack.compiler)
    more = (f"--compiler-option={option}" for option in (setup.pack or setup).compiler_options)
    return (*(f"--{name}={typed}" for name, typed in chain.items() if typed), *more)


def _packed(pack: packs.Pack, options: argparse.Namespace) -> tuple[Programs, int, int]:
    """By default, all the programs that the results beside the pack list."""
    build = read_run(pack.path.parent)
    if build.header.get("command") != "fuzz build":
        raise UsageError(f"{pack.path} contains no programs; make a pack with `lanewise fuzz --target T --out DIR`")
    if not build.complete:
        raise UsageError(f"{build.path} does not record which programs the pack contains, because {build.unfinished}")
    seed, held = build.header["seed"], _OF_THE_FIRST_PACKS | build.header["selection"]
    start, end = held["first"], held["first"] + len(build.cases)
    first = start if options.first is None else options.first
    if options.seed not in (None, seed) or not start <= first <= end - (options.programs or 1):
        raise UsageError(f"{pack.path} contains only programs {start} to {end - 1} of seed {seed}")
    for name in ("dialect", "basic"):
        if (typed := getattr(options, name)) and typed != held[name]:
            raise UsageError(
                f"{pack.path} was not built with that --{name}; leave the option out to use the pack's value"
            )
    skip_known = held["skip_known"] or options.skip_known
    programs = Programs(seed, held["dialect"], tuple(held["levels"]), held["basic"], skip_known)
    return programs, first, options.programs or end - first
