"""The model of an mbarrier, and the scripts that are drawn from it."""

import numpy as np
import pytest

from lanewise.kernels import mbarriers
from lanewise.kernels.inputs.mbarriers import scripts
from lanewise.oracles.mbarrier import LIMIT, Mbarrier, Signal

SIGNALS = {str(signal): signal for signal in mbarriers.SIGNALS} | {"complete_tx": Signal("complete_tx", "transactions")}


@pytest.mark.parametrize(
    ("before", "signal", "count", "after"),
    [  # expected, pending, transactions, phase
        ((3, 2), "arrive", 9, (3, 1)),
        ((3, 1), "arrive", 1, (3, 3, 0, 1)),
        ((3, 1, 16), "arrive", 1, (3, 0, 16)),
        ((3, 0, 16), "complete_tx", 16, (3, 3, 0, 1)),
        ((3, 1), "complete_tx", 16, (3, 1, -16)),
        ((3, 1, -16), "arrive.expect_tx", 16, (3, 3, 0, 1)),
        ((3, 1), "arrive.expect_tx", 16, (3, 0, 16)),
        ((5, 2), "arrive_drop.count", 2, (3, 3, 0, 1)),
        ((5, 2), "arrive.noComplete", 2, None),
        ((5, 2), "arrive.count", 3, None),
        ((1, 1), "arrive_drop", 1, None),
        ((1, 0, 4), "complete_tx", 5, None),
        ((1, 1, LIMIT), "expect_tx", 1, None),
    ],
)
def test_a_signal_does_what_the_isa_says(before, signal, count, after):
    assert Mbarrier(*before).after(SIGNALS[signal], count) == (after and Mbarrier(*after))


@pytest.mark.parametrize("signal", mbarriers.SIGNALS, ids=str)
def test_scripts_use_every_signal_and_often_end_a_phase_and_often_not(signal):
    signals = mbarriers.script(signal, "shared", "test_wait").parameters["signals"]
    drawn = scripts(np.random.default_rng(0), signals, 16, mbarriers.STEPS)
    assert set(drawn.operations.flat) == set(range(len(signals) + 1))
    assert (drawn.operations[:, 0] == 0).all()
    assert 0.05 < drawn.ended.mean() < 0.7
    assert drawn.pending.any() == signal.never_completes
