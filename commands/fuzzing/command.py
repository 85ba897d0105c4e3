"""What `lanewise fuzz` does around a campaign: the device, the results file, progress and the verdict."""

import argparse
import math
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lanewise.build import packs
from lanewise.build.builder import usable_cores
from lanewise.build.options import DeviceOptions
from lanewise.build.toolchains import choose, spelling_of
from lanewise.commands.fuzzing.bench import TOGETHER, Job
from lanewise.commands.fuzzing.campaign import Campaign, Plan
from lanewise.commands.session import new_results_folder
from lanewise.model import plain
from lanewise.model.errors import ExitCode, Failure, Unavailable, UsageError
from lanewise.model.options import CHAIN_OPTIONS, WORKERS_PER_GPU
from lanewise.results.disk import CannotWrite
from lanewise.results.file import ResultsWriter
from lanewise.results.folder import FINDINGS, PACK, REPLAYS
from lanewise.results.reader import read_run
from lanewise.results.records import Status
from lanewise.results.summary import Summary
from lanewise.results.ticker import Ticker, banner
from lanewise.support.registry import device_names, static_target

_PROGRAMS = 1000


def fuzz(options: argparse.Namespace) -> ExitCode:
    _check(options)
    setup, out = _setup(options), Path(options.out or new_results_folder())
    if setup.pack and out.resolve() == setup.pack.path.parent.resolve():
        raise UsageError(f"the results in {out} say which programs its pack holds; name another folder with --out")
    (seed, plan), beside = _plan(options, setup), [REPLAYS, FINDINGS, *[PACK] * bool(options.target)]
    workers = options.workers or min(usable_cores(), WORKERS_PER_GPU, -(-(plan.programs or sys.maxsize) // TOGETHER))
    setup = replace(setup, build_threads=max(1, usable_cores() // workers))
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) is signal.SIG_DFL:  # nohup has the latter ignored
            signal.signal(each, signal.default_int_handler)
    job = Job(_devices(options), options.target, setup, seed, out, _rerun_options(options, setup))
    writer = ResultsWriter(out, overwrite=options.overwrite, beside=beside)
    with closing(writer), closing(Campaign(job, plan, workers)) as campaign:
        name, device, warnings = campaign.start()
        print(plain.line(banner(name, device)), flush=True)
        writer.begin(
            {name: device},
            command="fuzz build" if options.target else "fuzz",
            seed=seed,
            options={key: getattr(options, key) for key in ("triage", "toolchain", "prebuilt")}
            | {key: typed for key in CHAIN_OPTIONS if (typed := getattr(options, key))}
            | {"timeout": setup.launch_seconds, "compiler_options": list((setup.pack or setup).compiler_options)},
            toolchain=setup.named_toolchain(options.toolchain, options.prebuilt)._asdict(),
            selection={"first": plan.first, "programs": plan.programs, "seconds": plan.seconds},
        )
        packable = options.target and static_target(options.target)[0].loads
        pack = packs.PackWriter(out, device, setup.compiler_options) if packable else None
        code, verdict = _run(campaign, plan, writer, pack)
    notes = [f"warning: {warning}" for warning in warnings]
    if options.target:
        notes.append("No kernel was launched: these results say only that the kernels compile.")
    elif not device.gpu:
        notes.append("No GPU was tested: these results are evidence about CPU devices only.")
    lines = [*campaign.summary.lines(), *campaign.groups.lines(), "", *notes, f"results: {writer.path}", verdict]
    print("", *map(plain.block, lines), sep="\n")
    return code


def _run(campaign: Campaign, plan: Plan, writer: ResultsWriter, pack: packs.PackWriter | None) -> tuple[ExitCode, str]:
    progress, summary = _Progress(campaign, plan), campaign.summary
    try:
        campaign.run(writer, pack, progress.show)
        if pack:
            pack.finish()
        code, verdict = _verdict(summary)
        writer.end(cases=summary.statuses.total(), exit_code=code)
        return code, verdict
    except KeyboardInterrupt:
        why = "interrupted"
    except CannotWrite as problem:
        why = str(problem)
    except (Unavailable, Failure) as problem:
        why = f"a worker could not go on: {problem}"
    finally:
        progress.show(last=True)
    if pack:
        pack.discard()
    return ExitCode.INCOMPLETE, f"INCOMPLETE: after {summary.statuses.total()} programs, {why}"


def _verdict(summary: Summary) -> tuple[ExitCode, str]:
    if summary.failures:
        return ExitCode.FAILED, f"FAILED: {summary.failures} of {summary.statuses.total()} programs did not pass"
    if summary.all_skipped:
        return ExitCode.MISSING, f"NOT RUN: every program skipped, most with: {summary.commonest_skip}"
    return ExitCode.ACCEPTED, f"ACCEPTED: {summary.statuses[Status.PASS]} programs passed"


def _check(options: argparse.Namespace) -> None:
    for name, least in (("programs", 1), ("first", 0), ("triage", 0), ("workers", 1)):
        if (count := getattr(options, name)) is not None and count < least:
            raise UsageError(
                f"{'-n' if name == 'workers' else f'--{name}'} takes a number from {least} up, not {count}"
            )
    for name in ("seconds", "timeout"):
        if (seconds := getattr(options, name)) is not None and not (math.isfinite(seconds) and seconds > 0):
            raise UsageError(f"--{name} takes a positive number, not {seconds}")
    for one, others in (("prebuilt", (*CHAIN_OPTIONS, "compiler_option", "target")), ("target", ("device",))):
        for other in others:
            if getattr(options, one) is not None and getattr(options, other) is not None:
                raise UsageError(f"--{other.replace('_', '-')} cannot go with --{one}")


def _setup(options: argparse.Namespace) -> DeviceOptions:
    # Its programs are never built again, and would crowd out the kernels that will be.
    setup = DeviceOptions(launch_seconds=options.timeout or DeviceOptions.launch_seconds, cache_bytes=0)
    if options.prebuilt is not None:
        return replace(setup, pack=packs.Pack(Path(options.prebuilt)), compiles=False)
    return replace(
        setup,
        choice=choose(options.compiler, options.toolchain, options.assembler, Path.cwd()),
        compiler_options=tuple(options.compiler_option or ()),
    )


def _devices(options: argparse.Namespace) -> list[str]:
    if options.target is not None:
        static_target(options.target)
    names = device_names([] if options.device is None else [options.device])
    if len(names) > 1:
        raise UsageError(f"--device takes one device here, such as {names[0]}")
    return names


def _plan(options: argparse.Namespace, setup: DeviceOptions) -> tuple[int, Plan]:
    seed, first, programs = options.seed, options.first, options.programs
    if setup.pack:
        seed, first, programs = _packed(setup.pack, seed, first, programs)
    programs = programs or (None if options.seconds else _PROGRAMS)
    return seed or 0, Plan(first or 0, programs, options.seconds, options.triage)


def _rerun_options(options: argparse.Namespace, setup: DeviceOptions) -> tuple[str, ...]:
    """For a pack they name its compiler, which a finding needs in order to be reduced."""
    chain = {name: getattr(options, name) for name in CHAIN_OPTIONS}
    if setup.pack:
        chain = spelling_of(setup.pack.compiler)
    more = (f"--compiler-option={option}" for option in (setup.pack or setup).compiler_options)
    return (*(f"--{name}={typed}" for name, typed in chain.items() if typed), *more)


def _packed(pack: packs.Pack, seed: int | None, first: int | None, programs: int | None) -> tuple[int, int, int]:
    """By default, all the programs that the results beside the pack list."""
    build = read_run(pack.path.parent)
    if build.header.get("command") != "fuzz build":
        raise UsageError(f"{pack.path} holds no programs; `lanewise fuzz --target T --out DIR` makes a pack that does")
    if not build.complete:
        raise UsageError(f"{build.path} cannot say which programs the pack holds, since {build.unfinished}")
    start = build.header["selection"]["first"]
    end, first = start + len(build.cases), start if first is None else first
    if seed not in (None, build.header["seed"]) or not start <= first <= end - (programs or 1):
        raise UsageError(f"{pack.path} holds only programs {start} to {end - 1} of seed {build.header['seed']}")
    return build.header["seed"], first, programs or end - first


class _Progress:
    def __init__(self, campaign: Campaign, plan: Plan) -> None:
        self._campaign, self._plan, self._ticker = campaign, plan, Ticker(live=sys.stdout.isatty())

    def show(self, *, last: bool = False) -> None:
        print(self._ticker.text(self._line_after, last=last), end="\n" * (last and self._ticker.live), flush=True)

    def _line_after(self, seconds: float) -> str:
        summary, findings = self._campaign.summary, len(self._campaign.groups)
        done = summary.statuses.total()
        share = max(done / (self._plan.programs or math.inf), seconds / (self._plan.seconds or math.inf))
        line = f"[{min(share, 1):4.0%}] {done} programs in {seconds:.0f} s, {done / seconds:.0f} a second"
        return f"{line}: {summary.failures} failed, {findings} finding{'s' * (findings != 1)}"
