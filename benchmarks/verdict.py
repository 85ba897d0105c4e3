"""Cold time to a verdict on 1,024 distinct shuffle kernels: `lanewise run` against plain pytest.

The plain way builds one kernel in each test, with CuPy's RawKernel or with dpctl. Both ways get the same text and
inputs, and compare the same lanes with the same answer. Each run starts with every compiler's cache empty,
and each figure is the median of several runs.
"""

import itertools
import json
import re
import shutil
import statistics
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


def lay_out(folder: Path, device: str, count: int) -> None:
    """Write both ways' tests, and the kernels' text as Lanewise renders it."""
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


def our_way(folder: Path, device: str, count: int, workers: int = 0) -> tuple[float, str]:
    """The seconds, and the device's model."""
    variables = measure.empty_caches(folder) | measure.NO_OTHER_PLUGINS
    arguments = ["run", "our_way.py", "--device", device, "--out", "results", "--overwrite", "-p", "lanewise.plugin"]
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


def rehearse(device: str) -> None:
    """Both ways once, untimed. Or the first to run would pay for Python's bytecode and for reading the libraries."""
    with measure.scratch() as folder:
        lay_out(folder, device, 1)
        our_way(folder, device, 1)
        plain_way(folder, device, 1, workers=0)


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
    tries = range(options.tries)
    targeted = device.startswith("cuda") and count == len(POINTS)

    rehearse(device)
    with measure.scratch() as folder:
        lay_out(folder, device, count)

        def plainly(workers: int) -> float:
            return statistics.median(plain_way(folder, device, count, workers) for _ in tries)

        times, models = zip(*(our_way(folder, device, count, options.n) for _ in tries), strict=True)
        ours, model = statistics.median(times), models[0]
        figures = [Figure("kernels", count), Figure("lanewise_seconds", ours)]
        if "serial" not in options.skip:
            serial = plainly(0)
            figures += [Figure("plain_serial_seconds", serial)]
            figures += [Figure("speedup_serial", serial / ours, at_least=15 if targeted else None)]
        if "parallel" not in options.skip:
            tried = options.workers or sorted({max(2, cores // share) for share in (4, 2, 1)})
            parallel = {workers: plainly(workers) for workers in tried}
            figures += [Figure(f"plain_n{workers}_seconds", seconds) for workers, seconds in parallel.items()]
            figures += [Figure("speedup_best", min(parallel.values()) / ours, at_least=3 if targeted else None)]
    measure.show(figures, as_json=options.json, device=device, model=model, workers=options.n)


if __name__ == "__main__":
    main()
