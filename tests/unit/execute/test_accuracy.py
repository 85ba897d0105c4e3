"""What an exact comparison may conclude from a simulator's outputs."""

import numpy as np
import pytest

from lanewise.execute import accuracy
from lanewise.execute.accuracy import SimulatedLaunch, SimulatedLaunches
from lanewise.execute.compare import assert_exact, assert_within, check_bits
from lanewise.execute.outputs import TALLY, Returned, Tally
from lanewise.model.errors import Failure, Kind

VALUES = np.arange(100, 108, dtype=np.uint32)


@pytest.fixture
def launch():
    """Its output is `values`. The elements `up` and `down` change under that bias."""
    token = TALLY.set(Tally(simulated=SimulatedLaunches()))

    def launch(values=VALUES, *, up=(), down=(), given=b"", views_of=(), breaks=False):
        def with_bias(bias):
            launch.repeats += 1
            if breaks:
                raise Failure(Kind.OVERRUN, "a stray store")
            return bytearray((values + np.isin(range(8), up if bias > 0 else down)).astype(np.uint32))

        memory = Returned(values.tobytes())
        numbers = {each.base.obj.simulated.number for each in views_of}
        memory.simulated = SimulatedLaunch(bytearray(given), bytearray(memory), ((0, 32),), with_bias, numbers)
        memory.geometry = None
        TALLY.get().simulated.add(memory.simulated)
        return np.frombuffer(memory, np.uint32)

    launch.repeats = 0
    yield launch
    TALLY.reset(token)


def wrong_at(*places):
    return VALUES + np.isin(range(8), places).astype(np.uint32)


def failure(check, *operands, **options):
    with pytest.raises(Failure) as caught:
        check(*operands, **options)
    return caught.value


def test_only_a_failed_exact_comparison_repeats_the_launch(launch):
    y = launch(up=[1])
    assert_exact(y, VALUES)
    assert failure(assert_within, y, wrong_at(1), 0).kind is Kind.MISMATCH
    assert launch.repeats == 0


@pytest.mark.parametrize("kind", [Kind.MISMATCH, Kind.DRIFT])
def test_elements_that_either_bias_moves_are_not_judged(launch, kind):
    found = failure(check_bits, launch(up=[1], down=[2]), wrong_at(1, 2), kind=kind)
    assert found.kind is Kind.ERROR
    assert "assert_within" in found.detail


def test_a_certain_element_stays_a_mismatch_and_the_others_are_left_out(launch):
    found = failure(assert_exact, launch(up=[1, 2]), wrong_at(1, 5))
    assert (found.kind, found.count) == (Kind.MISMATCH, 1)
    assert np.flatnonzero(~found.difference.defined).tolist() == [1, 2]


@pytest.mark.parametrize(("wrong", "kind"), [(3, Kind.ERROR), (5, Kind.MISMATCH)])
@pytest.mark.parametrize(
    "view", [lambda y: y[:0:-2], lambda y: y.reshape(2, 4).T, lambda y: y.view(np.uint8), lambda y: y.copy()]
)
def test_views_and_whole_copies_keep_their_places(launch, view, wrong, kind):
    assert failure(assert_exact, view(launch(up=[3])), view(wrong_at(wrong))).kind is kind


@pytest.mark.parametrize(("up", "kind"), [([], Kind.MISMATCH), ([0], Kind.ERROR)])
def test_computed_values_are_judged_only_if_every_output_is_exact(launch, up, kind):
    assert failure(assert_exact, launch(up=up) * 2, wrong_at(5) * 2).kind is kind


def test_an_inexact_input_is_followed_through_views_and_copies(launch):
    first = launch(VALUES * 3, up=[0])
    second = launch(VALUES * 2, views_of=[first])
    assert failure(assert_exact, launch(given=b"guard" + second.tobytes()), wrong_at(5)).kind is Kind.ERROR
    assert failure(assert_exact, launch(given=b"other inputs"), wrong_at(5)).kind is Kind.MISMATCH


def test_a_launch_that_fails_under_a_bias_vouches_for_nothing(launch):
    found = failure(assert_exact, launch(breaks=True), wrong_at(5))
    assert (found.kind, "a stray store" in found.detail) == (Kind.ERROR, True)
    assert TALLY.get().simulated.doubt("a plain assert").kind is Kind.ERROR


def test_launches_that_are_no_longer_kept_are_not_taken_for_exact(launch, monkeypatch):
    monkeypatch.setattr(accuracy, "_BYTES_KEPT", 40)
    first, _ = launch(up=[5]), launch()
    assert failure(assert_exact, first * 2, wrong_at(5) * 2).kind is Kind.ERROR
    assert failure(assert_exact, first, wrong_at(4)).kind is Kind.MISMATCH
