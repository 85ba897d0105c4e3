"""What Lanewise costs those who hardly use it: `lanewise --help`, and its plugin in an unrelated pytest run.

Each figure is the least of several tries, since noise only ever adds.
"""

import measure
from measure import Figure

UNRELATED = """
import pytest

@pytest.mark.parametrize("number", range(100))
def test_unrelated(number):
    assert number >= 0
"""


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--tries", type=int, default=15, metavar="N")
    options = parser.parse_args()
    commands = {
        "help": ["lanewise", "--help"],
        "with": ["pytest", "-q"],
        "without": ["pytest", "-q", "-p", "no:lanewise"],
    }
    with measure.scratch() as folder:
        (folder / "test_unrelated.py").write_text(UNRELATED)
        tries = [
            {name: measure.run(*command, cwd=folder, variables={}) for name, command in commands.items()}
            for _ in range(options.tries)
        ]
    seconds = {name: min(each[name].seconds for each in tries) for name in commands}
    cpu = {name: min(each[name].cpu_seconds for each in tries) for name in commands}
    figures = [
        Figure("help_seconds", seconds["help"], at_most=0.3),
        Figure("help_cpu_seconds", cpu["help"]),
        Figure("plugin_ms", 1000 * (seconds["with"] - seconds["without"]), at_most=50),
        Figure("plugin_cpu_ms", 1000 * (cpu["with"] - cpu["without"])),
    ]
    measure.show(figures, as_json=options.json)


if __name__ == "__main__":
    main()
