"""The lane oracles against values worked out by hand, and the inputs that make their cases able to fail."""

import numpy as np
import pytest

from lanewise.kernels import types, warp
from lanewise.kernels.inputs import lanes as inputs
from lanewise.oracles import lanes as oracle

X = np.arange(10, 18)
ONE_TEAM = np.zeros(8, int)
TEAMS = np.array([0, 0, 1, oracle.ABSENT, 1, 0, 1, 1])


@pytest.mark.parametrize(
    ("op", "operand", "width", "sources"),
    [
        ("idx", 6, 4, [2, 2, 2, 2, 6, 6, 6, 6]),
        ("up", 1, 4, [0, 0, 1, 2, 4, 4, 5, 6]),
        ("down", 3, 8, [3, 4, 5, 6, 7, 5, 6, 7]),
        ("xor", 3, 8, [3, 2, 1, 0, 7, 6, 5, 4]),
        ("xor", 5, 4, [0, 1, 2, 3, 1, 0, 3, 2]),  # a segment may read an earlier one, but not a later one
    ],
)
def test_shuffle(op, operand, width, sources):
    values, defined = oracle.shuffle(op, X, operand, width, ONE_TEAM, clamps=True)
    assert values.tolist() == X[sources].tolist()
    assert defined.all()


def test_what_a_shuffle_leaves_undefined():
    assert oracle.shuffle("up", X, 2, 8, ONE_TEAM, clamps=False)[1].tolist() == [False] * 2 + [True] * 6
    assert oracle.shuffle("xor", X, 1, 8, TEAMS, clamps=True)[1].tolist() == [1, 1, 0, 1, 0, 0, 1, 1]


def test_votes_and_matches_stay_within_a_team():
    votes = np.array([2, -1, 0, 1, 0, 1, 0, 0])
    assert oracle.ballot(votes, TEAMS).tolist() == [0x23, 0x23, 0, 0, 0, 0x23, 0, 0]
    assert oracle.vote_all(votes, TEAMS).tolist() == oracle.vote_any(votes, TEAMS).tolist() == list(TEAMS == 0)
    assert oracle.match_any(votes, TEAMS).tolist() == [1, 2, 0xD4, 0, 0xD4, 0x20, 0xD4, 0xD4]
    masks, agree = oracle.match_all(votes, TEAMS)
    assert (masks.tolist(), agree.tolist()) == ([0, 0, 0xD4, 0, 0xD4, 0, 0xD4, 0xD4], list(TEAMS == 1))


def test_scans_and_lane_masks():
    assert oracle.combine("add", "reduce", X, TEAMS).tolist() == [36, 36, 59, 13, 59, 36, 59, 59]
    assert oracle.combine("add", "exclusive", X, TEAMS).tolist() == [0, 10, 0, 13, 12, 21, 26, 42]
    assert oracle.combine("min", "exclusive", np.int8([5, 3, 4]), ONE_TEAM[:3]).tolist() == [127, 5, 3]
    assert oracle.combine("add", "inclusive", np.uint8([200, 100]), ONE_TEAM[:2]).tolist() == [200, 44]
    assert oracle.lane_mask("le", 4).tolist() == [1, 3, 7, 15]
    assert int(oracle.lane_mask("gt", 64)[0]) == 0xFFFF_FFFF_FFFF_FFFE


@pytest.mark.parametrize("size", [4, 64])
@pytest.mark.parametrize("type", [types.S8, types.F16, types.BF16X2, types.F64], ids=str)
def test_payloads_differ_in_every_lane_and_hold_every_edge(rng, type, size):
    bits = inputs.payloads(rng, type, (2, 3, size)).view(f"u{type.dtype.itemsize}")
    assert all(len(set(row)) == size for row in bits.reshape(-1, size).tolist())
    assert np.isin(inputs.edge_bits(type), bits).all()


def test_the_edges_of_a_float_include_both_nans_and_minus_zero():
    assert {0x8000, 0x7E00, 0x7C01, 0x0001, 0xFC00} <= set(inputs.edge_bits(types.F16).tolist())


@pytest.mark.parametrize("type", [types.F32, types.F64], ids=str)
def test_keys_are_never_nan_or_zero_and_both_agree_and_differ(rng, type):
    keys = inputs.keys(rng, type, (500, 3, 32))
    assert np.isfinite(keys).all()
    assert (keys != 0).all()
    assert 0.1 < oracle.match_all(keys, np.zeros(keys.shape, int))[1].mean() < 0.9


@pytest.mark.parametrize("lanes", warp.LANES[1:])
@pytest.mark.parametrize("op", warp.SHUFFLES)
def test_operands_under_a_mask_are_defined_and_move_values(rng, op, lanes):
    grid = warp.Grid.of(rng, 32, lanes)
    x = np.broadcast_to(np.arange(32), grid.shape)
    sources, defined = oracle.shuffle(
        op, x, inputs.operands_to_peers(rng, op, 32, grid.teams), 32, grid.teams, clamps=False
    )
    assert defined.all()
    assert (sources != x)[grid.teams != oracle.ABSENT].mean() > 0.7


def without(lane, teams):
    return np.where(np.arange(teams.shape[-1]) == lane, 1, teams)


@pytest.mark.parametrize("size", [4, 64])
def test_a_vote_or_match_that_ignored_any_one_lane_would_show(rng, size):
    teams = warp.Grid.of(rng, size, sub_groups=2 * size + 6).teams
    votes, keys = inputs.votes(rng, teams.shape), inputs.keys(rng, types.U64, teams.shape)
    for answer in (
        lambda teams: oracle.vote_any(votes, teams),
        lambda teams: oracle.vote_all(votes, teams),
        lambda teams: oracle.match_all(keys, teams)[1],
    ):
        right = answer(teams)
        assert all((answer(without(lane, teams)) != right)[..., lane - 1].any() for lane in range(size))


@pytest.mark.parametrize("type", [types.S8, types.U32, types.F16], ids=str)
@pytest.mark.parametrize("op", ["add", "mul", "min", "max", "and", "or", "xor"])
def test_a_reduction_that_ignored_any_one_lane_would_show(rng, op, type):
    type = type if type.is_integer or op not in ("and", "or", "xor") else types.S64
    teams = warp.Grid.of(rng, 32, sub_groups=35).teams
    x = inputs.terms(rng, op, type, teams.shape)
    right = oracle.combine(op, "reduce", x, teams)
    for lane in range(32):
        assert (oracle.combine(op, "reduce", x, without(lane, teams)) != right)[..., lane - 1].any()
