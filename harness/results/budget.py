"""The `[budget]` table of lanewise.toml: the most that each cost may grow. See docs/configuration.md."""

import re
from dataclasses import dataclass
from fractions import Fraction

from lanewise.model.artifact import COMPILE_SECONDS, COSTS
from lanewise.model.errors import UsageError
from lanewise.results import validate


@dataclass(frozen=True)
class Limit:
    """In the cost's own unit, or in percent of the old value."""

    amount: Fraction  # so that 10% of 70 is exactly 7
    percent: bool

    def allows(self, old: float, new: float) -> bool:
        before, after = Fraction(str(old)), Fraction(str(new))
        return after - before <= (before * self.amount / 100 if self.percent else self.amount)

    def __str__(self) -> str:
        return f"{float(self.amount):.12g}{'%' * self.percent}"


Budget = dict[str, Limit]


def parse_budget(value: object) -> Budget:
    """Raises UsageError."""
    with validate.within("[budget]"):
        return {cost: _limit(cost, typed) for cost, typed in validate.table(value, (*COSTS, COMPILE_SECONDS)).items()}


def _limit(cost: str, typed: object) -> Limit:
    if not (found := re.fullmatch(r"\s*\+?([0-9]{1,18}(?:\.[0-9]{1,18})?)\s*(%?)\s*", str(typed))):
        raise UsageError(f'{cost} must be a number, 0 or more, or a percentage such as "10%", not {typed!r:.60}')
    limit = Limit(Fraction(found[1]), percent=bool(found[2]))
    if cost in COSTS and not limit.percent and limit.amount.denominator != 1:  # 0.1 could be meant as 10%
        raise UsageError(f'{cost} must be a whole number, or a percentage such as "10%", not {typed!r}')
    return limit
