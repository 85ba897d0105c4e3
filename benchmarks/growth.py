"""How the pytest process grows with the cases: about as many as the standard tier collects, and then ten times that.

As in that tier on an H100, half of the cases skip, and the others launch a kernel and compare its result. Each case
has a kernel of its own, and each run an empty cache.
"""

import measure
from measure import Figure

SUITE = """
from lanewise import Out, assert_exact
from lanewise.cases import cases
from lanewise.kernels import warp
from lanewise.kernels.inputs.lanes import payloads
from lanewise.kernels.types import S32
from lanewise.oracles import lanes


@cases(
    lambda number, size: warp.shuffle("idx", S32, size, constant=number),
    number=range({pairs}),
    size=(32, 128),
    smoke=lambda case: True,
)
def test_shuffle(device, rng, case):
    grid = warp.Grid.of(rng, 32, sub_groups=6)
    x = payloads(rng, S32, grid.shape)
    (y,) = grid.launch(device, case.kernel, grid.masks, x, x, Out(x.shape, x.dtype))
    expected, defined = lanes.shuffle("idx", x, case.number, 32, grid.teams, clamps=False)
    assert_exact(y, expected, where=defined)
"""
STANDARD_TIER = 12_500


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--device", default="host:32", metavar="D", help="one with 32 lanes (default: host:32)")
    parser.add_argument("--cases", type=int, default=STANDARD_TIER, metavar="N", help="in the smaller run")
    options = parser.parse_args()
    arguments = ["run", "test_many.py", "--device", options.device, "--out", "results", "--overwrite"]
    arguments += ["-p", "lanewise.plugin", "-p", "no:cacheprovider"]

    costs, figures = [], []
    with measure.scratch() as folder:
        for cases in (options.cases, 10 * options.cases):
            (folder / "test_many.py").write_text(SUITE.format(pairs=cases // 2))
            variables = measure.empty_caches(folder) | measure.NO_OTHER_PLUGINS
            costs.append(measure.run("lanewise", *arguments, cwd=folder, variables=variables))
    small, large = costs
    for name, cost, most in (("1x", small, None), ("10x", large, 1000 if options.cases >= STANDARD_TIER else None)):
        figures += [Figure(f"seconds_{name}", cost.seconds), Figure(f"cpu_seconds_{name}", cost.cpu_seconds)]
        figures.append(Figure(f"megabytes_{name}", cost.megabytes, at_most=most))
    figures.append(Figure("cpu_growth", large.cpu_seconds / small.cpu_seconds, at_most=11))  # linear, within noise
    measure.show(figures, as_json=options.json, device=options.device, cases=options.cases)


if __name__ == "__main__":
    main()
