"""Cold time to a verdict on 1,024 distinct shuffle kernels: `lanewise run` against plain pytest.

The users' way writes each kernel as a `Kernel`, and the built-in way as a case of a suite. The plain way builds one
kernel in each test, with CuPy's RawKernel or with dpctl. All get the same text and inputs, and compare the same lanes
with the same answer. Each run starts with every compiler's cache empty. The ways take turns, and each figure is the
median of its runs.
"""

import itertools
import json
import re
import shutil
import statistics
from collections import defaultdict
from pathlib import Path

import measure
from measure import Figure

from lanewise.backends.runtimes import sycl_devices
from lanewise.backends.targets import intel as intel_targets
from lanewise.backends.targets import nvidia as nvidia_targets
from lanewise.build.batches import join
from lanewise.kernels import warp
from lanewise.kernels.types import F32, F64, S16, S32, S64, U16, U32, U64

LANES = 32
POINTS = list(itertools.product(range(LANES), (S16, U16, S32, U32, S64, U64, F32, F64), warp.SHUFFLES))
_PYTEST = ("-p", "no:cacheprovider", "-p", "xdist.plugin")
_PREFIXES = {"users": "", "builtin": "builtin_"}  # of each way's figures
_TARGETS: dict[str, dict[str, float]] = {
    "cuda": {
        "speedup_serial": 10,
        "speedup_best": 2.2,
        "builtin_speedup_serial": 15,
        "builtin_speedup_best": 3,
        "edited_kernel_seconds": 2,
    },
    "sycl:cpu": {"speedup_best": 1},
}


def lay_out(folder: Path, device: str, count: int) -> None:
    """Write every way's tests, and the kernels' text as Lanewise renders it."""
    target = intel_targets.targets()["pvc"] if device.startswith("sycl") else nvidia_targets.capabilities("sm_80")
    listed = []
    for operand, type, op in POINTS[-count:]:
        source = warp.shuffle(op, type, LANES, constant=operand)._source(target, target.arch)
        point = {"op": op, "type": type.name, "operand": operand}
        listed.append(point | {"dtype": type.dtype.name, "entry": source.entry, "text": join([source]).text})
    if len({kernel["text"].replace(kernel["entry"], "") for kernel in listed}) != count:
        raise SystemExit("some of the kernels differ only in their names")
    shutil.copytree(Path(__file__).with_name("shuffles"), folder, dirs_exist_ok=True)
    (folder / "kernels.json").write_text(json.dumps(listed))
    (folder / "pytest.ini").touch()


def our_way(way: str, folder: Path, device: str, count: int, workers: int = 0) -> tuple[float, str]:
    """The seconds, and the device's model. `way` is "users" or "builtin"."""
    return _lanewise(f"{way}_way.py", folder, device, count, measure.empty_caches(folder), workers)


def one_edited(folder: Path, device: str, tries: int) -> float:
    """The seconds from an edit to one of the user's kernels to its test's verdict, after a run of them all."""
    caches, file = measure.empty_caches(folder), folder / "kernels.json"
    listed = json.loads(before := file.read_text())
    _lanewise("users_way.py", folder, device, len(listed), caches)
    last, times = listed[-1], []
    for _ in range(tries):
        last["text"] = last["text"].replace(" y[", " y[0 + ")
        file.write_text(json.dumps(listed))
        times.append(_lanewise(f"users_way.py::test_shuffle[{last['entry']}]", folder, device, 1, caches)[0])
        if not measure.end_of(folder / "results")["compile"]["built"]:
            raise SystemExit("the edited kernel was not compiled")
    file.write_text(before)
    return statistics.median(times)


def _lanewise(
    tests: str, folder: Path, device: str, count: int, caches: dict[str, str], workers: int = 0
) -> tuple[float, str]:
    variables = caches | measure.NO_OTHER_PLUGINS | {"DEVICE": device}
    arguments = ["run", tests, "--device", device, "--out", "results", "--overwrite", "-p", "lanewise.plugin"]
    cost = measure.run("lanewise", *arguments, "-n", workers, *_PYTEST, cwd=folder, variables=variables)
    described, launched = measure.results(folder / "results")
    _require_all(count, sum(case["status"] == "pass" and case["compared"] > 0 for case in launched))
    return cost.seconds, described["model"]


def plain_way(folder: Path, device: str, count: int, workers: int) -> float:
    variables = measure.empty_caches(folder) | measure.NO_OTHER_PLUGINS | {"DEVICE": device}
    if device == "sycl:cpu" and (runtime := sycl_devices.cpu_runtime(None)):
        variables["OCL_ICD_FILENAMES"] = str(runtime)
    cost = measure.run("pytest", "plain_way.py", "-q", "-n", workers, *_PYTEST, cwd=folder, variables=variables)
    _require_all(count, int(passed[1]) if (passed := re.search(r"(\d+) passed", cost.output)) else 0)
    return cost.seconds


def rehearse(device: str) -> str:
    """Each way once, untimed, so that none pays for Python's bytecode or for reading libraries. Gives the model."""
    with measure.scratch() as folder:
        lay_out(folder, device, 1)
        plain_way(folder, device, 1, workers=0)
        our_way("builtin", folder, device, 1)
        return our_way("users", folder, device, 1)[1]


def _require_all(count: int, passed: int) -> None:
    if passed != count:
        raise SystemExit(f"only {passed} of the {count} kernels were checked")


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--device", default="cuda", metavar="D", help="cuda[:N], sycl:cpu or sycl:gpu (default: cuda)")
    parser.add_argument("--kernels", type=int, default=len(POINTS), metavar="N", help="check only so many")
    parser.add_argument("--skip", action="append", default=[], choices=("serial", "parallel"), help="a plain run")
    parser.add_argument("--workers", type=int, nargs="+", metavar="N", help="each -n that the plain way tries")
    parser.add_argument("-n", type=int, default=0, metavar="WORKERS", help="for `lanewise run` (default: none)")
    parser.add_argument("--tries", type=int, default=3, metavar="N", help="runs of each way (default: 3)")
    options = parser.parse_args()
    device, count, cores = options.device, options.kernels, measure.cores()
    if not re.fullmatch(r"cuda(:\d+)?|sycl:[cg]pu", device):
        parser.error(f"there is no plain way for the device {device!r}")
    if not 1 <= count <= len(POINTS):
        parser.error(f"--kernels takes 1 to {len(POINTS)}")
    if options.tries < 1:
        parser.error("--tries takes a number from 1 up")
    plain = [0] * ("serial" not in options.skip)
    if "parallel" not in options.skip:
        plain += options.workers or sorted({max(2, cores // share) for share in (4, 2, 1)})

    model, times = rehearse(device), defaultdict[str | int, list[float]](list)
    with measure.scratch() as folder:
        lay_out(folder, device, count)
        for _ in range(options.tries):
            for way in _PREFIXES:
                times[way].append(our_way(way, folder, device, count, options.n)[0])
            for workers in plain:
                times[workers].append(plain_way(folder, device, count, workers))
        edited = one_edited(folder, device, options.tries)
    targets = _TARGETS.get(re.sub(r":\d+", "", device), {}) if count == len(POINTS) else {}
    figures = _figures({way: statistics.median(each) for way, each in times.items()}, targets)
    figures += [Figure("edited_kernel_seconds", edited, at_most=targets.get("edited_kernel_seconds"))]
    measure.show(
        [Figure("kernels", count), *figures], as_json=options.json, device=device, model=model, workers=options.n
    )


def _figures(seconds: dict[str | int, float], targets: dict[str, float]) -> list[Figure]:
    """`seconds` is by Lanewise's way, or by the plain way's number of workers."""
    plain = {way: each for way, each in seconds.items() if isinstance(way, int)}
    figures = [Figure(f"plain_{f'n{n}' if n else 'serial'}_seconds", each) for n, each in plain.items()]
    against = {"serial": plain.get(0), "best": min((each for n, each in plain.items() if n), default=None)}
    for way, prefix in _PREFIXES.items():
        figures.append(Figure(f"{prefix or 'lanewise_'}seconds", seconds[way]))
        for name, theirs in against.items():
            if theirs:
                speedup = f"{prefix}speedup_{name}"
                figures.append(Figure(speedup, theirs / seconds[way], at_least=targets.get(speedup)))
    return figures


if __name__ == "__main__":
    main()
