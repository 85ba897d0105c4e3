"""What `lanewise fuzz` does around a campaign: the device, the results file, progress and the verdict."""

import argparse
import math
import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from lanewise.build import packs
from lanewise.commands.fuzzing.arguments import job_and_plan
from lanewise.commands.fuzzing.campaign import Campaign, Plan
from lanewise.commands.fuzzing.emit import SourceFolder
from lanewise.model import plain
from lanewise.model.capabilities import Capabilities
from lanewise.model.errors import ExitCode, Failure, Unavailable
from lanewise.model.options import CHAIN_OPTIONS
from lanewise.model.stages import PTX
from lanewise.results.caveats import caveats
from lanewise.results.disk import CannotWrite
from lanewise.results.file import ResultsWriter
from lanewise.results.folder import FINDINGS, INDEX, PACK, REPLAYS
from lanewise.results.records import Status
from lanewise.results.summary import Summary
from lanewise.results.ticker import Ticker, banner
from lanewise.results.verdict import NOTHING_EXECUTED
from lanewise.support.registry import static_target


def fuzz(options: argparse.Namespace) -> ExitCode:
    """Run the command."""
    job, plan, workers = job_and_plan(options)
    setup, programs, beside = job.setup, job.programs, [REPLAYS, FINDINGS, *[PACK] * bool(options.target)]
    for each in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(each) is signal.SIG_DFL:  # nohup has the latter ignored
            signal.signal(each, signal.default_int_handler)
    writer = ResultsWriter(job.out, overwrite=options.overwrite, beside=beside)
    with closing(writer), closing(Campaign(job, plan, workers)) as campaign:
        name, device, schedule, warnings = campaign.start()
        sources = SourceFolder(Path(options.emit), overwrite=options.overwrite) if job.emits else None
        print(plain.line(banner(name, device)), flush=True)
        writer.begin(
            {name: device},
            command="fuzz build" if options.target else "fuzz",
            seed=programs.seed,
            options={key: getattr(options, key) for key in ("triage", "toolchain", "prebuilt")}
            | {key: typed for key in CHAIN_OPTIONS if (typed := getattr(options, key))}
            | {"timeout": setup.launch_seconds, "compiler_options": list((setup.pack or setup).compiler_options)},
            toolchain=setup.named_toolchain(options.toolchain, options.prebuilt)._asdict(),
            selection={"first": plan.first, "programs": plan.programs, "seconds": plan.seconds}
            | {key: getattr(programs, key) for key in ("dialect", "basic", "skip_known")}
            | {"levels": schedule.levels},
        )
        packable = options.target and static_target(options.target)[0].loads
        pack = packs.PackWriter(job.out, device, setup.compiler_options) if packable else None
        code, verdict = _run(campaign, plan, writer, pack, sources)
    notes = [*(f"warning: {warning}" for warning in warnings), *_notes(options, campaign, device)]
    notes += [f"findings: {job.out / INDEX}"] * bool(campaign.groups)
    notes += [f"sources: {options.emit}"] * job.emits
    lines = [*campaign.groups.lines(), *campaign.summary.lines(), "", *notes, f"results: {writer.path}", verdict]
    print("", *map(plain.block, lines), sep="\n")
    return code


def _run(
    campaign: Campaign, plan: Plan, writer: ResultsWriter, pack: packs.PackWriter | None, sources: SourceFolder | None
) -> tuple[ExitCode, str]:
    progress, summary = _Progress(campaign, plan), campaign.summary
    try:
        try:
            campaign.run(writer, pack, sources, progress.show)
        finally:
            campaign.groups.write_index()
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
        why = f"a worker failed: {problem}"
    finally:
        progress.show(last=True)
    if pack:
        pack.discard()
    return ExitCode.INCOMPLETE, f"INCOMPLETE: after {summary.statuses.total()} programs, {why}"


def _notes(options: argparse.Namespace, campaign: Campaign, device: Capabilities) -> Iterator[str]:
    if others := campaign.groups.ungrouped - campaign.untriaged:
        yield f"{others} failures could not be reduced, so they belong to no finding; the results give the reasons."
    if campaign.untriaged:
        yield f"{campaign.untriaged} failures match no finding and were not reduced; raise --triage, or rerun them."
    if options.skip_known or campaign.left_out:
        yield f"{campaign.left_out} programs were left out for known bugs."
    chosen = options.level or options.basic or options.dialect or options.prebuilt
    if options.first is not None and options.programs == 1 and not chosen:  # as an earlier release's `rerun` command
        yield "If this command is from a release with no --level, add --basic --level=default to get the same program."
    if options.target and options.dialect == PTX and device.assembler:
        yield "No kernel was assembled or launched: the driver does both when the pack is run."
    elif options.target:
        yield "No kernel was launched: these results say only that the kernels compile."
    else:
        yield from caveats([vars(device)])


def _verdict(summary: Summary) -> tuple[ExitCode, str]:
    if summary.failures:
        return ExitCode.FAILED, f"FAILED: {summary.failures} of {summary.statuses.total()} programs did not pass"
    if summary.all_skipped:
        return ExitCode.MISSING, f"NOT RUN: every program skipped, most with: {summary.commonest_skip}"
    only = "" if summary.any_executed else NOTHING_EXECUTED
    return ExitCode.ACCEPTED, f"ACCEPTED: {summary.statuses[Status.PASS]} programs passed{only}"


class _Progress:
    def __init__(self, campaign: Campaign, plan: Plan) -> None:
        self._campaign, self._plan, self._ticker = campaign, plan, Ticker(live=sys.stdout.isatty())

    def show(self, *, last: bool = False) -> None:
        print(self._ticker.text(self._line_after, last=last), end="\n" * (last and self._ticker.live), flush=True)

    def _line_after(self, seconds: float) -> str:
        summary, findings = self._campaign.summary, self._campaign.groups.new
        done = summary.statuses.total()
        share = max(done / (self._plan.programs or math.inf), seconds / (self._plan.seconds or math.inf))
        line = f"[{min(share, 1):4.0%}] {done} programs in {seconds:.0f} s, {done / seconds:.0f} a second"
        return f"{line}: {summary.failures} failed, {findings} new finding{'s' * (findings != 1)}"
