"""The counts and phases of an mbarrier. PTX ISA, "Contents of the mbarrier object" and the sections after it."""

from dataclasses import dataclass
from typing import NamedTuple

LIMIT = (1 << 20) - 1  # of every count


class Signal(NamedTuple):
    """An operation on an mbarrier that has been initialised."""

    mnemonic: str
    operand: str = ""  # what its count is of: "arrivals", "transactions", or nothing

    @property
    def arrives(self) -> bool:
        return self.mnemonic.startswith("arrive")

    @property
    def never_completes(self) -> bool:
        return self.mnemonic.endswith("noComplete")

    def __str__(self) -> str:
        return self.mnemonic + ".count" * (self.operand == "arrivals" and not self.never_completes)


@dataclass(frozen=True)
class Mbarrier:
    """An mbarrier between two operations."""

    expected: int
    pending: int
    transactions: int = 0
    phase: int = 0

    def after(self, signal: Signal, count: int) -> "Mbarrier | None":
        """None where PTX leaves it undefined, or open, what the signal does."""
        arrivals = signal.arrives * (count if signal.operand == "arrivals" else 1)
        expected, pending = self.expected - arrivals * ("drop" in signal.mnemonic), self.pending - arrivals
        transactions = self.transactions
        if signal.operand == "transactions":
            transactions += -count if signal.mnemonic == "complete_tx" else count
        if not 1 <= count <= LIMIT or expected < 1 or pending < 0 or abs(transactions) > LIMIT:
            return None
        if pending == 0 and (transactions < 0 or signal.never_completes):  # expect_tx is not said to end a phase
            return None
        if pending == transactions == 0:
            return Mbarrier(expected, expected, 0, self.phase + 1)
        return Mbarrier(expected, pending, transactions, self.phase)
