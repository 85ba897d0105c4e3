"""The instruction families that the built-in suites have cases for, which a run that leaves them out cannot see."""

import tomllib
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".toml")  # ci/families.py writes it, and checks it against real builds


@cache
def built_in_families() -> dict[str, frozenset[str]]:
    """By architecture."""
    listed = tomllib.loads(FILE.read_text())["families"]
    return {arch: frozenset(names.split()) for arch, names in listed.items()}
