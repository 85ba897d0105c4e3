"""Launch a failure again from its replay folder: the recorded binary, or its source under another toolchain."""

import argparse
import math
from pathlib import Path

from lanewise.model import plain
from lanewise.model.errors import ExitCode, UsageError
from lanewise.model.options import RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="a replay folder, or a run's folder")
    parser.add_argument("--toolchain", metavar="DIR|NAME==VERSION", help="compile the source with this, and triage it")
    parser.add_argument("--compiler", metavar="NAME", help="compile it with this (default: the one that failed)")
    parser.add_argument("--assembler", **RUN_OPTIONS["assembler"])
    parser.add_argument(
        "--device",
        metavar="D",
        help="a device of the recorded target, such as hip to confirm a simulated failure (default: the recorded one)",
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="of each launch (default: the recorded one)")
    parser.epilog = "Exits 0 if every launch is now right, 1 if one still fails, and 2 if only its test can tell."


def execute(options: argparse.Namespace) -> int:
    from collections import Counter

    from lanewise.build.choice import choose
    from lanewise.replay.run import Replay, replay_folders
    from lanewise.support.registry import device_names

    device, *others = device_names([options.device]) if options.device else [None]
    if others:
        raise UsageError(f"--device takes one device here, such as {device}")
    if options.timeout is not None and not (math.isfinite(options.timeout) and options.timeout > 0):
        raise UsageError(f"--timeout takes a positive number, not {options.timeout}")
    replays = [Replay(folder) for given in options.folders for folder in replay_folders(given)]
    typed = options.compiler, options.toolchain, options.assembler
    choices = {replay.dialect: choose(*typed, Path.cwd(), replay.dialect) for replay in replays}
    for replay in replays:
        for line in replay.run(device, choices[replay.dialect], options.timeout):
            print(plain.block(line), flush=True)
    counts = Counter(replay.verdict.word for replay in replays)
    print(f"{counts['fails']} still failing, {counts['passes']} now right, {counts['undecided']} undecided")
    return ExitCode.FAILED if counts["fails"] else ExitCode.INCOMPLETE if counts["undecided"] else ExitCode.ACCEPTED
