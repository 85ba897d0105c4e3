"""`lanewise history` on a made-up year of nightly runs of the standard tier.

Half of the cases skip. Each night has a new compiler, which changes the costs of a fifth of the others. One case in
100 flakes, and one in 100 goes bad on some night. On one night every case fails, so that all have a history, and one
run in 50 is interrupted. The files take about 2 GB.
"""

import json
import random
from dataclasses import replace
from pathlib import Path

import measure
from large_results import DETAIL
from measure import Figure

from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.capabilities import CompilerInfo
from lanewise.results.file import ResultsWriter

RUNS, CASES = 365, 13_000
PASSED = '"status": "pass"'
FAILED = json.dumps({"status": "fail", "kind": "mismatch", "detail": DETAIL, "rerun": "lanewise run"})[1:-1]


def opening(number: int) -> str:
    """A case's line, up to what changes from run to run."""
    test = f"suite{number % 9}/test_file{number % 47}.py::test_name{number % 5}"
    line = {"type": "case", "id": f"{test}[op=xor-type=t{number % 16}-size=32-width={number}]", "device": "cuda"}
    line |= {"target": "cuda/sm_90", "seconds": number % 997 / 10_000}
    if number % 2:
        line |= {"status": "skip", "execution": None, "reason": "needs back end hip", "applicable": False}
    else:
        line |= {"execution": "native", "compared": 1024, "covers": [f"family{n}" for n in range(15)]}
    return json.dumps(line)[:-1]


def write_runs(folder: Path, runs: int, cases: int) -> list[Path]:
    dice, openings, sizes = random.Random(0), list(map(opening, range(cases))), [1024] * cases
    nights = [folder / f"night{night:03}" for night in range(runs)]
    for night, out in enumerate(nights):
        compiler = CompilerInfo("nvrtc", f"13.1.{night}", "", "libnvrtc.so", str(night))
        writer = ResultsWriter(out, overwrite=False)
        writer.begin({"cuda": replace(nvidia_targets.capabilities("sm_90"), compiler=compiler)}, command="run", seed=0)
        writer.close()
        lines = []
        for number, line in enumerate(openings):
            if number % 2:
                lines.append(line + "}\n")
                continue
            if dice.random() < 0.2:
                sizes[number] = 16 * dice.randrange(32, 256)
            fails = (number % 100 == 0 and dice.random() < 0.05) or (number % 100 == 2 and night > number % runs)
            fails |= night == runs // 2
            cost = f'"registers": {sizes[number] // 64}, "spill_bytes": 0, "stack_bytes": 0, "shared_bytes": 0'
            lines.append(
                f'{line}, {FAILED if fails else PASSED}, "cost": {{{cost}, "code_bytes": {sizes[number]}}}}}\n'
            )
        lines.append(json.dumps({"type": "end", "cases": cases, "exit_code": 1}) + "\n")
        with writer.path.open("a") as file:
            file.writelines(lines[: cases // 2] if night % 50 == 25 else lines)
    return nights


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--runs", type=int, default=RUNS, metavar="N")
    parser.add_argument("--cases", type=int, default=CASES, metavar="N", help="in each run")
    parser.add_argument("--format", choices=("text", "json", "html"), default="html")
    options = parser.parse_args()
    with measure.scratch() as folder:
        runs = write_runs(folder, options.runs, options.cases)
        cost = measure.run("lanewise", "history", *runs, "--format", options.format, cwd=folder, variables={})
    figures = [
        Figure("history_seconds", cost.seconds, at_most=60),
        Figure("history_cpu_seconds", cost.cpu_seconds),
        Figure("history_megabytes", cost.megabytes, at_most=1000),
        Figure("output_megabytes", len(cost.output) / 1e6),
    ]
    measure.show(figures, as_json=options.json, runs=options.runs, cases=options.cases, format=options.format)


if __name__ == "__main__":
    main()
