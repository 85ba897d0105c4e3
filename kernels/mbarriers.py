"""Kernels that signal and wait on mbarriers."""

from lanewise.kernels.template import Template
from lanewise.model.capabilities import Needs
from lanewise.oracles.mbarrier import Signal

THREADS, STEPS = 32, 40  # of a script's group
RING_THREADS, ROUNDS = 32 + 128, 19

_ARRIVE = Signal("arrive")
_EXPECT, _COMPLETE = Signal("expect_tx", "transactions"), Signal("complete_tx", "transactions")
SIGNALS = (
    *(
        Signal(arrival + suffix, operand)
        for arrival in ("arrive", "arrive_drop")
        for suffix, operand in (("", ""), ("", "arrivals"), (".noComplete", "arrivals"), (".expect_tx", "transactions"))
    ),
    _EXPECT,
)
WAITS = ("test_wait", "test_wait.parity", "try_wait", "try_wait.parity")


def _needs(hopper: bool) -> Needs:
    return Needs(min_arch="sm_90" if hopper else "sm_80", sub_group_size=32, ptx="8.0" if hopper else "7.1")


def script(signal: Signal, address: str, wait: str) -> Template:
    """Runs scripts of `signal`, among those others that it takes to end a phase. They are its `signals`.

    `address` is shared, generic, or cluster for the mbarrier of another group.
    """
    signals = tuple(dict.fromkeys([signal, _ARRIVE, *[_COMPLETE] * (signal.operand == "transactions")]))
    on_ampere = (signal.never_completes or not signal.operand) and address != "cluster" and "test" in wait
    return Template(
        "memory/mbarrier_script",
        _needs(not on_ampere),
        signals=signals,
        address=address,
        wait=wait,
        threads=THREADS,
        steps=STEPS,
    )


def vote(wait: str, nanoseconds: int, level: str) -> Template:
    """A wait, with a time limit unless `nanoseconds` is 0. Then ballots of the answer and of its opposite."""
    needs = _needs(wait == "try_wait")
    return Template("memory/mbarrier_vote", needs, wait=wait, nanoseconds=nanoseconds, threads=THREADS).at(level)


def ring(producer: str, stages: int, wait: str) -> Template:
    """The producer is `store`, `cp_async`, `cp_async_noinc` or `bulk`. Consumers read each stage's words backwards."""
    needs = _needs(producer == "bulk" or wait == "try_wait")
    return Template("memory/mbarrier_ring", needs, producer=producer, stages=stages, wait=wait, rounds=ROUNDS)
