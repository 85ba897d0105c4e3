"""`lanewise diff` and `lanewise report` on made-up runs of 500,000 results each.

A third of the cases skip. In the newer run one in 200 fails, so that there are causes to group and messages to show.
"""

from dataclasses import replace
from pathlib import Path

import measure
from measure import Figure

from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.model.capabilities import CompilerInfo
from lanewise.model.errors import ExitCode, Kind
from lanewise.results.file import ResultsWriter
from lanewise.results.records import Case, Execution, Status

RESULTS = 500_000
DETAIL = "3 of 1024 compared elements are wrong\n" + "  [0, 1, 2] lane 2: expected 1.0, got 2.0\n" * 20


def made_up(number: int, *, regressed: bool) -> Case:
    test = f"suite{number % 9}/test_file{number % 47}.py::test_name{number % 5}"
    case = Case(f"{test}[op=xor-type=t{number % 16}-size=32-width={number}]", "cuda", "cuda/sm_90", Status.PASS)
    if number % 3 == 2:
        return replace(case, status=Status.SKIP, reason="needs sub-group size 64; the device offers 32")
    case = replace(case, execution=Execution.NATIVE, seconds=number % 997 / 10_000, compared=1024)
    if regressed and number % 300 < 2 and number % 600 != 1:
        return replace(case, status=Status.FAIL, kind=Kind.MISMATCH, detail=DETAIL, seed=0, rerun=f"run {case.id}")
    return case


def write_run(folder: Path, count: int, *, regressed: bool) -> None:
    version = "13.1.0" if regressed else "13.0.88"
    compiler = CompilerInfo("nvrtc", version, version, "libnvrtc.so", version)
    writer = ResultsWriter(folder, overwrite=False)
    writer.begin({"cuda": replace(nvidia_targets.capabilities("sm_90"), compiler=compiler)}, command="run", seed=0)
    for number in range(count):
        writer.add(made_up(number, regressed=regressed))
    writer.end(cases=count, exit_code=ExitCode.FAILED if regressed else ExitCode.ACCEPTED)
    writer.close()


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--results", type=int, default=RESULTS, metavar="N", help="in each run")
    options = parser.parse_args()
    commands = {
        "diff": (["diff", "old", "new"], ExitCode.FAILED),
        "diff_all_formats": (["diff", "old", "new", "--out", "diff"], ExitCode.FAILED),
        "report": (["report", "new"], ExitCode.ACCEPTED),
    }
    figures = []
    with measure.scratch() as folder:
        write_run(folder / "old", options.results, regressed=False)
        write_run(folder / "new", options.results, regressed=True)
        for name, (arguments, code) in commands.items():
            cost = measure.run("lanewise", *arguments, cwd=folder, variables={}, codes=[code])
            figures.append(Figure(f"{name}_seconds", cost.seconds, at_most=20))
            figures.append(Figure(f"{name}_cpu_seconds", cost.cpu_seconds))
            figures.append(Figure(f"{name}_megabytes", cost.megabytes, at_most=1000))
    measure.show(figures, as_json=options.json, results=options.results)


if __name__ == "__main__":
    main()
