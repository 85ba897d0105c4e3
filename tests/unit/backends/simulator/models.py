"""A model says what a vector opcode means for one lane. It is written apart from the tables, with no NumPy.

A model's pattern matches opcodes, and its groups fill in the signature. A source that is marked with = is the
destination's old value, vcc is that register's bit, and lane is the lane's number. None stands for any result.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


class Model(NamedTuple):
    pattern: str
    signature: str
    function: Callable
    rival: Callable | None = None
    ulps: int = 0  # by which a biased launch moves it
    flushes: str = "as the mode says"  # or "always", "results", or "never"
    values: tuple = ()  # to choose all floats from, where only some have a known result
    archs: str = "gfx"


MODELS = []


def model(pattern, signature, function, **traits):
    MODELS.append(Model(pattern, signature, function, **traits))


def model_of(opcode, arch):
    """With its signature filled in, or None."""
    for each in MODELS:
        if (found := re.fullmatch(f"v_(?:{each.pattern})", opcode)) and re.match(each.archs, arch):
            return each._replace(signature=each.signature.format(*found.groups()))
    return None


def bit(word, place):
    return word >> place & 1


def median(*values):
    return sorted(values)[1]


def run_length(word, places, of):
    """How many of those bits in a row are `of`, or -1 if all are."""
    return next((count for count, place in enumerate(places) if bit(word, place) != of), -1)
