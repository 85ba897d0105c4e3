"""Time to a verdict on the built-in suites: with every cache empty, and then again with what that run left."""

import measure
from measure import Figure

# In seconds: on an H100 with 16 cores, and on the CPU with 2.
TARGETS = {
    "cuda": {"smoke_cold": 10, "standard_cold": 30, "standard_warm": 15, "full_cold": 300},
    "sycl:cpu": {"smoke_cold": 30, "standard_cold": 300},
    "sim": {"smoke_cold": 60, "standard_cold": 900},
}
VERDICTS = (0, 1)  # the exit codes of a whole run, accepted or not


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="only these, and with no targets")
    parser.add_argument("--device", default="cuda", metavar="D", help="(default: cuda)")
    parser.add_argument(
        "--tier", action="append", choices=("smoke", "standard", "full"), help="(default: the first two)"
    )
    parser.add_argument("--cold-only", action="store_true")
    parser.add_argument("-n", dest="workers", metavar="WORKERS", help="as for `lanewise run`")
    options = parser.parse_args()
    targets = {} if options.suites else TARGETS.get("sim" if "sim:" in options.device else options.device, {})
    arguments = ["run", *options.suites, "--device", options.device, "--out", "results", "--overwrite"]
    arguments += ["-n", options.workers] if options.workers else []

    figures = []
    for tier in options.tier or ("smoke", "standard"):
        with measure.scratch() as folder:
            caches = measure.empty_caches(folder)
            for name in (f"{tier}_cold", f"{tier}_warm")[: 1 if options.cold_only else 2]:
                cost = measure.run("lanewise", *arguments, "--tier", tier, cwd=folder, variables=caches, codes=VERDICTS)
                figures.append(Figure(f"{name}_seconds", cost.seconds, at_most=targets.get(name)))
                figures.append(Figure(f"{name}_cpu_seconds", cost.cpu_seconds))
            device, launched = measure.results(folder / "results")
        least = 5000 if "standard_warm" in targets and tier == "standard" else None
        figures.append(Figure(f"{tier}_launched_cases", len(launched), at_least=least))
        figures.append(Figure(f"{tier}_failed_cases", sum(case["status"] == "fail" for case in launched)))
    measure.show(figures, as_json=options.json, device=options.device, model=device["model"], workers=options.workers)


if __name__ == "__main__":
    main()
