"""Launch a recorded failure again.

By default, this command launches the binary in the replay folder. With --toolchain, --compiler or --assembler, it
compiles the recorded source instead, so that you can check a fix.

examples:
  lanewise replay results                    # every failure of a run
  lanewise replay results --toolchain nvrtc==13.0.88
"""

import argparse
import math
from pathlib import Path

from lanewise.model import plain
from lanewise.model.errors import ExitCode, UsageError
from lanewise.model.options import RUN_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="a replay folder, or a run's folder for all of them")
    toolchain = "compile the source with this release, and triage the launch if it still fails"
    add("--toolchain", metavar="DIR|NAME==VERSION", help=toolchain)
    add("--compiler", metavar="NAME", help="compile the source with this compiler (default: the recorded compiler)")
    add("--assembler", **RUN_OPTIONS["assembler"])
    add(
        "--device",
        metavar="DEVICE",
        help="launch on this device, which must have the recorded architecture. For example, hip confirms a failure "
        "from the simulator (default: the recorded device)",
    )
    add("--timeout", type=float, metavar="SECONDS", help="the time limit for each launch (default: the recorded limit)")
    parser.epilog = (
        "The exit code is 0 if every launch is now right, 1 if a launch still fails, "
        "and 2 if a replay is undecided. To decide an undecided replay, rerun its test."
    )


def execute(options: argparse.Namespace) -> int:
    from collections import Counter

    from lanewise.build.choice import choose
    from lanewise.replay.run import Replay, replay_folders
    from lanewise.support.registry import device_names

    device, *others = device_names([options.device]) if options.device else [None]
    if others:
        raise UsageError(f"--device must name a single device here, such as {device}")
    if options.timeout is not None and not (math.isfinite(options.timeout) and options.timeout > 0):
        raise UsageError(f"--timeout must be a positive number, not {options.timeout}")
    replays = [Replay(folder) for given in options.folders for folder in replay_folders(given)]
    typed = options.compiler, options.toolchain, options.assembler
    choices = {replay.dialect: choose(*typed, Path.cwd(), replay.dialect) for replay in replays}
    for replay in replays:
        for line in replay.run(device, choices[replay.dialect], options.timeout):
            print(plain.block(line), flush=True)
    counts = Counter(replay.verdict.word for replay in replays)
    print(f"{counts['fails']} still failing, {counts['passes']} now right, {counts['undecided']} undecided")
    return ExitCode.FAILED if counts["fails"] else ExitCode.INCOMPLETE if counts["undecided"] else ExitCode.ACCEPTED
