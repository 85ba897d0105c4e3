"""How many programs a second `lanewise fuzz` checks, and whether its memory stays flat.

The time is that of the whole command, with its start and its triage. The memory is the resident size of all its
processes: the median over the second quarter of the run, and over the last. Other options go to `lanewise fuzz`.
"""

import json
import os
import statistics
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import measure
from measure import Figure

_SAMPLES = 40


def megabytes_of_descendants() -> float:
    """Of every process that this one has started, at any depth."""
    parents, pages = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):  # it has ended
            fields, process = stat.read_text().rpartition(")")[2].split(), int(stat.parent.name)
            parents[process], pages[process] = int(fields[1]), int(fields[21])
    generation, total = {os.getpid()}, 0
    while generation := {process for process, parent in parents.items() if parent in generation}:
        total += sum(pages[process] for process in generation)
    return total * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=60, metavar="S", help="the budget (default: 60)")
    parser.add_argument("--dialect", default="ptx", help="(default: ptx)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the results there")
    parser.add_argument("--cold", action="store_true", help="with every cache empty")
    options, more = parser.parse_known_args()
    sizes, done = [], threading.Event()

    def sample() -> None:
        while not done.wait(options.seconds / _SAMPLES):
            sizes.append(megabytes_of_descendants())

    with measure.scratch() as folder:
        out = options.out or folder / "results"
        arguments = ["fuzz", "--dialect", options.dialect, "--seconds", options.seconds, "--out", out, *more]
        caches = measure.empty_caches(folder) if options.cold else {}
        threading.Thread(target=sample, daemon=True).start()
        cost = measure.run("lanewise", *arguments, cwd=Path.cwd(), variables=caches, codes=(0, 1))
        done.set()
        with (out / "results.jsonl").open() as lines:
            device = json.loads(next(lines))["devices"][0]
            statuses = Counter(json.loads(line).get("status") for line in lines)

    programs, quarter = statuses["pass"] + statuses["fail"] + statuses["flaky"], len(sizes) // 4
    early, late = statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:])
    on_a_gpu = options.dialect == "ptx" and "--target" not in " ".join(more)
    target = 15 if device.get("simulated") else 3000 if on_a_gpu else None
    figures = [
        Figure("programs", programs),
        Figure("failed", programs - statuses["pass"]),
        Figure("seconds", cost.seconds),
        Figure("programs_a_second", programs / cost.seconds, at_least=target),
        Figure("megabytes_early", early),
        Figure("megabytes_late", late),
        Figure("memory_growth", late / early, at_most=1.1),
    ]
    compiler = f"{device['compiler']['name']} {device['compiler']['version']}"
    measure.show(figures, as_json=options.json, device=device["model"], compiler=compiler, dialect=options.dialect)


if __name__ == "__main__":
    main()
