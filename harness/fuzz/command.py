"""What `lanewise fuzz` does around a campaign: the device, the results file, progress and the verdict."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lanewise.build import packs
from lanewise.build.builder import usable_cores
from lanewise.build.offline import OfflineTarget
from lanewise.build.toolchains import find_toolchain
from lanewise.cli.session import new_results_folder
from lanewise.errors import ExitCode, State, Unavailable, UsageError
from lanewise.fuzz.campaign import Campaign, Plan, flavours_of
from lanewise.fuzz.findings import FINDINGS
from lanewise.kernels.fuzz.text import as_text
from lanewise.replay.folder import REPLAYS
from lanewise.results.file import ResultsWriter
from lanewise.results.reader import read_run
from lanewise.results.records import Status
from lanewise.runtime.connection import Connection
from lanewise.runtime.discovery import Selection, device_names, releases, select, select_target, static_target
from lanewise.runtime.setup import Setup

_PROGRAMS = 1000
_ON_A_TERMINAL, _IN_A_LOG = 0.1, 10  # seconds between updates


def fuzz(options: argparse.Namespace) -> ExitCode:
    _check(options)
    setup, out = _setup(options), Path(options.out or new_results_folder())
    beside = [REPLAYS, FINDINGS, *[packs.NAME] * bool(options.target)]
    writer = ResultsWriter(out, overwrite=options.overwrite, beside=beside)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(_selection(options, setup)) as selection:
        on = _usable(selection)
        plan, device = _plan(options, setup, on), on.capabilities
        compiler = f", {device.compiler.name} {device.compiler.version}" if device.compiler else ""
        print(f"{on.name}: {device.model} ({device.target}){compiler}", flush=True)
        writer.begin(
            {on.name: device},
            command="fuzz build" if options.target else "fuzz",
            seed=plan.seed,
            options={key: getattr(options, key) for key in ("triage", "toolchain", "prebuilt")}
            | {"timeout": setup.launch_seconds, "compiler_options": list((setup.pack or setup).compiler_options)},
            selection={"first": plan.first, "programs": plan.programs, "seconds": plan.seconds},
        )
        with closing(writer):
            packable = options.target and static_target(options.target)[0].compiler
            pack = packs.PackWriter(out, device, setup.compiler_options) if packable else None
            campaign = Campaign(on, setup, plan, out, writer)
            code, verdict = _run(campaign, plan, pack)
            if code is not ExitCode.INCOMPLETE:
                writer.end(cases=campaign.summary.statuses.total(), exit_code=code)
    notes = [f"warning: {warning}" for warning in selection.warnings]
    if options.target:
        notes.append("No kernel was launched: these results say only that the kernels compile.")
    elif not device.gpu:
        notes.append("No GPU was tested: these results are evidence about CPU devices only.")
    print(
        "",
        *campaign.summary.lines(),
        *_findings(campaign, out),
        "",
        *notes,
        f"results: {writer.path}",
        verdict,
        sep="\n",
    )
    return code


def _run(campaign: Campaign, plan: Plan, pack: packs.PackWriter | None) -> tuple[ExitCode, str]:
    progress, summary = _Progress(campaign, plan), campaign.summary
    try:
        campaign.run(pack, progress.show)
    except (KeyboardInterrupt, Unavailable) as cause:
        if pack:
            pack.discard()
        why = f"the device is {cause}" if isinstance(cause, Unavailable) else "interrupted"
        return ExitCode.INCOMPLETE, f"INCOMPLETE: after {summary.statuses.total()} programs, {why}"
    finally:
        progress.show(last=True)
    if pack:
        pack.finish()
    if summary.failures:
        return ExitCode.FAILED, f"FAILED: {summary.failures} programs did not pass"
    if summary.all_skipped:
        return ExitCode.MISSING, f"NOT RUN: every program skipped, most with: {summary.commonest_skip}"
    return ExitCode.ACCEPTED, f"ACCEPTED: {summary.statuses[Status.PASS]} programs passed"


def _check(options: argparse.Namespace) -> None:
    for name, least in (("programs", 1), ("first", 0), ("triage", 0)):
        if (count := getattr(options, name)) is not None and count < least:
            raise UsageError(f"--{name} takes a number from {least} up, not {count}")
    for name in ("seconds", "timeout"):
        if (seconds := getattr(options, name)) is not None and not (math.isfinite(seconds) and seconds > 0):
            raise UsageError(f"--{name} takes a positive number, not {seconds}")
    for one, others in (("prebuilt", ("toolchain", "compiler_option", "target")), ("target", ("device",))):
        for other in others:
            if getattr(options, one) is not None and getattr(options, other) is not None:
                raise UsageError(f"--{other.replace('_', '-')} cannot go with --{one}")


def _setup(options: argparse.Namespace) -> Setup:
    setup = Setup(launch_seconds=options.timeout or Setup.launch_seconds)
    if options.prebuilt is not None:
        return replace(setup, pack=packs.Pack(Path(options.prebuilt)), compiles=False)
    return replace(
        setup,
        toolchain=None if options.toolchain is None else find_toolchain(options.toolchain, Path.cwd(), releases()),
        build_threads=usable_cores(),
        compiler_options=tuple(options.compiler_option or ()),
    )


def _selection(options: argparse.Namespace, setup: Setup) -> Selection:
    if options.target is not None:
        return select_target(options.target, setup)
    names = device_names([] if options.device is None else [options.device])
    if len(names) > 1:
        raise UsageError(f"--device takes one device here, such as {names[0]}")
    return select(names, setup)


def _usable(selection: Selection) -> Connection | OfflineTarget:
    for name, device in selection.devices.items():
        if isinstance(device, Unavailable):
            raise Unavailable(device.state, f"device {name}: {device.cause}", device.fix)
    if not flavours_of(on := selection.connected[0]):
        cause = f"{on.name} takes no CUDA, HIP or OpenCL source with a sub-group size"
        raise Unavailable(State.NO_DEVICE, cause, "name another --device")
    return on


def _plan(options: argparse.Namespace, setup: Setup, on: Connection | OfflineTarget) -> Plan:
    seed, first, programs = options.seed, options.first, options.programs
    if setup.pack:
        seed, first, programs = _packed(setup.pack, seed, first, programs)
    rerun = [f"--{'target' if options.target else 'device'}={on.name}"]
    if setup.pack:  # which names the compiler that can reduce a finding
        compiler = setup.pack.compiler
        rerun += [f"--toolchain={compiler.name}=={compiler.version}"] * (compiler.name in releases())
    elif options.toolchain:
        rerun.append(f"--toolchain={options.toolchain}")
    rerun += [f"--compiler-option={option}" for option in (setup.pack or setup).compiler_options]
    programs = programs or (None if options.seconds else _PROGRAMS)
    return Plan(seed or 0, first or 0, programs, options.seconds, options.triage, tuple(rerun))


def _packed(pack: packs.Pack, seed: int | None, first: int | None, programs: int | None) -> tuple[int, int, int]:
    """By default, all the programs that the results beside the pack list."""
    build = read_run(pack.path.parent)
    if build.header.get("command") != "fuzz build":
        raise UsageError(f"{pack.path} holds no programs; `lanewise fuzz --target T --out DIR` makes a pack that does")
    start = build.header["selection"]["first"]
    end, first = start + len(build.cases), start if first is None else first
    if seed not in (None, build.header["seed"]) or not start <= first <= end - (programs or 1):
        raise UsageError(f"{pack.path} holds only programs {start} to {end - 1} of seed {build.header['seed']}")
    return build.header["seed"], first, programs or end - first


def _findings(campaign: Campaign, out: Path) -> Iterator[str]:
    for group in campaign.findings.groups.values() if campaign.findings else ():
        yield f"\nfinding, in {group.count} of the programs: {group.verdict}"
        yield from (f"    {line}" for line in as_text(group.program).splitlines())
        yield f"  test: {out / group.test}"
        if group.first.replay:
            yield f"  replay: {out / group.first.replay}"


class _Progress:
    def __init__(self, campaign: Campaign, plan: Plan) -> None:
        self._campaign, self._plan, self._live = campaign, plan, sys.stdout.isatty()
        self._started = self._shown = time.monotonic()

    def show(self, *, last: bool = False) -> None:
        now, summary, findings = time.monotonic(), self._campaign.summary, self._campaign.findings
        if last or now - self._shown >= (_ON_A_TERMINAL if self._live else _IN_A_LOG):
            self._shown, done, seconds = now, summary.statuses.total(), now - self._started
            share = max(done / (self._plan.programs or math.inf), seconds / (self._plan.seconds or math.inf))
            line = f"[{min(share, 1):4.0%}] {done} programs in {seconds:.0f} s, {done / seconds:.0f} a second: "
            line += f"{summary.failures} failed, {len(findings.groups) if findings else 0} findings"
            print(f"\r{line}" if self._live else line, end="\n" * (last or not self._live), flush=True)
