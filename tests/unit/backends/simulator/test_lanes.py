"""DPP and the instructions that move data across a wave.

v0 holds 100 plus each lane's number, so that a result names its source.
"""

from random import Random

import numpy as np
import pytest

from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.lanes import ACROSS_LANES, DPP_CONTROLS
from lanewise.backends.simulator.lockstep import Diverged, scalar_of

from .machine import Machine

OLD, ZERO = "old", "zero"


def numbered(arch="gfx942", inactive=(), **more):
    """v1 starts as 7."""
    machine = Machine(arch, v1=7, **more)
    machine["v0"] = 100 + np.arange(machine.wave.shape.width)
    machine["exec"] = 2**machine.lanes - 1 - sum(2**lane for lane in inactive)
    return machine


def sources(machine, register="v1"):
    return [{7: OLD, 0: ZERO}.get(each, each - 100) for each in machine[register]]


def repeated(pattern, lanes=64):
    """The same pattern in each run of that many lanes."""
    starts = range(0, lanes, len(pattern))
    return [each if each in (OLD, ZERO) else start + each for start in starts for each in pattern]


PATTERNS = {
    "quad_perm:[3,0,0,2]": repeated([3, 0, 0, 2]),
    "dpp8:[7,0,0,2,5,6,1,3]": repeated([7, 0, 0, 2, 5, 6, 1, 3]),
    "row_shl:3": repeated([*range(3, 16), OLD, OLD, OLD]),
    "row_shr:3": repeated([OLD, OLD, OLD, *range(13)]),
    "row_ror:3": repeated([13, 14, 15, *range(13)]),
    "row_share:5": repeated([5] * 16),
    "row_newbcast:9": repeated([9] * 16),
    "row_xmask:6": repeated([6, 7, 4, 5, 2, 3, 0, 1]),
    "row_mirror": repeated(range(15, -1, -1)),
    "row_half_mirror": repeated(range(7, -1, -1)),
    "row_bcast:15": [*range(16), *[15] * 16, *[31] * 16, *[47] * 16],
    "row_bcast:31": [*range(32), *[31] * 32],
    "wave_shl:1": [*range(1, 64), OLD],
    "wave_shr:1": [OLD, *range(63)],
    "wave_rol:1": [*range(1, 64), 0],
    "wave_ror:1": [63, *range(63)],
}


def patterns_of(control):
    return {text: expected for text, expected in PATTERNS.items() if text.partition(":")[0] == control}


def follows_its_patterns(control):
    lines = patterns_of(control).items()
    return all(sources(numbered().run(f"v_mov_b32_dpp v1, v0 {text}")) == expected for text, expected in lines)


@pytest.mark.parametrize("control", DPP_CONTROLS)
def test_each_dpp_control_is_right_and_faults_in_it_are_caught(control, monkeypatch):
    assert patterns_of(control)
    assert follows_its_patterns(control)
    function, wrong_lane = DPP_CONTROLS[control], Random(control).randrange(32, 63)
    for faulty in (
        lambda lane, value: np.where(lane == wrong_lane, (function(lane, value) + 1) % 64, function(lane, value)),
        lambda lane, value: function(lane, value)[::-1],
        lambda lane, value: lane,
    ):
        monkeypatch.setitem(DPP_CONTROLS, control, faulty)
        assert not follows_its_patterns(control)


@pytest.mark.parametrize(
    ("modifiers", "expected"),
    [
        ("row_shr:1", [OLD, 0, OLD, OLD, 3]),
        ("row_shr:1 bound_ctrl:1", [ZERO, 0, OLD, ZERO, 3]),
        ("row_shr:1 bound_ctrl:0", [ZERO, 0, OLD, ZERO, 3]),
        ("row_shr:1 fi:1", [OLD, 0, OLD, 2, 3]),
        ("row_shr:1 bound_ctrl:1 fi:1", [ZERO, 0, OLD, 2, 3]),
        ("dpp8:[2,0,0,2,3,0,0,0]", [ZERO, 0, OLD, ZERO, 3]),
        ("dpp8:[2,0,0,2,3,0,0,0] fi:1", [2, 0, OLD, 2, 3]),
    ],
)
def test_dpp_with_no_source_or_an_inactive_one(modifiers, expected):
    assert sources(numbered("gfx1100", inactive=[2]).run(f"v_mov_b32_dpp v1, v0 {modifiers}"))[:5] == expected


def test_row_and_bank_masks_stop_writes_but_not_reads():
    found = sources(numbered().run("v_mov_b32_dpp v1, v0 row_mirror row_mask:0x9 bank_mask:0x2 bound_ctrl:1"))
    written = {lane: each for lane, each in enumerate(found) if each != OLD}
    assert written == {4: 11, 5: 10, 6: 9, 7: 8, 52: 59, 53: 58, 54: 57, 55: 56}


def test_the_first_row_of_a_broadcast_is_not_known_exactly():
    found = sources(numbered(bias=1).run("v_mov_b32_dpp v1, v0 row_bcast:15"))
    assert found == [OLD] * 16 + PATTERNS["row_bcast:15"][16:]


@pytest.mark.parametrize(
    ("arch", "line", "expected"),
    [
        ("gfx942", "v_sub_u32_dpp v2, v0, v1", 50 - 20),
        ("gfx942", "v_subrev_u32_dpp v2, v0, v1", 300 - 2),
        ("gfx942", "v_subrev_u16_dpp v2, v0, v1", 300 - 2),
        ("gfx942", "v_subrev_co_u32_dpp v2, vcc, v0, v1", 300 - 2),
        ("gfx942", "v_subbrev_co_u32_dpp v2, vcc, v0, v1, vcc", 300 - 2 - 1),
        ("gfx1201", "v_subrev_nc_u32_dpp v2, v0, v1", 300 - 2),
        ("gfx942", "v_subrev_f32_dpp v2, v0, v1", 2**31 + 50 - 20),  # subnormals: 20 - 50
        ("gfx942", "v_lshlrev_b32_dpp v2, v0, v1", 300 << 2),
        ("gfx942", "v_ashrrev_i16_dpp v2, v0, v1", 300 >> 2),
        ("gfx1100", "v_lshlrev_b32_dpp v2, v0, v1", 20 << 50 - 32),
        ("gfx1100", "v_fma_mix_f32_e64_dpp v2, v0, 1.0, v1", 50 + 20),
    ],
)
def test_which_source_dpp_moves(arch, line, expected):
    machine = Machine(arch, vcc=1)
    machine["v0"], machine["v1"] = np.resize([2, 50], machine.lanes), np.resize([20, 300], machine.lanes)
    assert machine.run(f"{line} quad_perm:[1,0,3,2]")["v2"][0] == expected


def test_a_comparison_gives_zero_in_the_lanes_that_dpp_disables():
    machine = numbered("gfx1100", vcc=2**32 - 1).run("v_cmp_ne_u32_dpp vcc_lo, v0, v1 row_shr:2 row_mask:0x1")
    assert machine["vcc_lo"] == 0xFFFC


def test_dpp_moves_both_halves_of_a_pair():
    machine = Machine(**{"v[0:1]": np.arange(64) * (2**32 + 2)}).run("v_mov_b64_dpp v[2:3], v[0:1] row_newbcast:3")
    assert machine["v[2:3]"][16] == 19 * (2**32 + 2)


# The chip, the line, more registers, the inactive lanes, and the sources that v1 then has.
BACKWARDS = {"s0": 0x89AB_CDEF, "s1": 0x0123_4567}
MIRRORED = repeated(range(15, -1, -1), 32)
ROTATION = {"v2": 4 * np.arange(1, 65) + 3}
MOVES = [
    ("gfx1100", "v_permlane16_b32 v1, v0, s0, s1", BACKWARDS, [], MIRRORED),
    ("gfx1100", "v_permlanex16_b32 v1, v0, s0, s1", BACKWARDS, [], [*range(31, -1, -1)]),
    ("gfx1100", "v_permlane16_b32 v1, v0, s0, s1", BACKWARDS, [0], [OLD, *MIRRORED[1:15], OLD, *MIRRORED[16:]]),
    ("gfx1100", "v_permlane16_b32 v1, v0, s0, s1 op_sel:[1,0]", BACKWARDS, [0], [OLD, *MIRRORED[1:]]),
    (
        "gfx1100",
        "v_permlane16_b32 v1, v0, s0, s1 op_sel:[0,1]",
        BACKWARDS,
        [0],
        [OLD, *MIRRORED[1:15], ZERO, *MIRRORED[16:]],
    ),
    ("gfx1201", "v_permlane16_var_b32 v1, v0, v2", {"v2": 63 - np.arange(32)}, [], MIRRORED),
    ("gfx1201", "v_permlanex16_var_b32 v1, v0, v2", {"v2": 3}, [], [19] * 16 + [3] * 16),
    ("gfx1100", "v_permlane64_b32 v1, v0", {}, [], [OLD] * 32),
    ("gfx942", "v_swap_b32 v1, v0", {}, [1], [0, OLD, *range(2, 64)]),
    ("gfx942", "v_swap_b32 v0, v1", {}, [1], [0, OLD, *range(2, 64)]),
    ("gfx1100", "v_swap_b16 v1.l, v0.l", {}, [1], [0, OLD, *range(2, 32)]),
    ("gfx950", "v_permlane16_swap_b32 v1, v0", {}, [], repeated([*[OLD] * 16, *range(16)])),
    ("gfx950", "v_permlane16_swap_b32 v0, v1", {}, [], repeated([*range(16, 32), *[OLD] * 16])),
    ("gfx950", "v_permlane32_swap_b32 v1, v0 bound_ctrl:1 fi:1", {}, [], [*[OLD] * 32, *range(32)]),
    ("gfx942", "v_writelane_b32 v1, s0, s1", {"s0": 109, "s1": 64 + 33}, [33], [*[OLD] * 33, 9, *[OLD] * 30]),
    ("gfx1100", "v_writelane_b32 v1, 0, 33", {}, [], [OLD, ZERO, *[OLD] * 30]),
    ("gfx942", "v_readlane_b32 s0, v0, s1; v_mov_b32 v1, s0", {"s1": 64 + 40}, [40], [*[40] * 40, OLD, *[40] * 23]),
    ("gfx1100", "v_readlane_b32 s0, v0, 40; v_mov_b32 v1, s0", {}, [], [8] * 32),
    ("gfx942", "v_readfirstlane_b32 s0, v0; v_mov_b32 v1, s0", {}, range(35), [OLD] * 35 + [35] * 29),
    ("gfx942", "v_readfirstlane_b32 s0, v0; s_mov_b64 exec, -1; v_mov_b32 v1, s0", {}, range(64), [0] * 64),
    ("gfx942", "ds_bpermute_b32 v1, v2, v0", ROTATION, [2], [1, ZERO, OLD, *range(4, 64), 0]),
    ("gfx942", "ds_bpermute_b32 v1, v2, v0 offset:5", ROTATION, [], [*range(3, 64), 0, 1, 2]),
    ("gfx1100", "ds_bpermute_b32 v1, v2, v0", {"v2": 4 * 35}, [], [3] * 32),
    ("gfx1201", "ds_bpermute_fi_b32 v1, v2, v0", {"v2": 8}, [2], [2, 2, OLD, *[2] * 29]),
    ("gfx942", "ds_permute_b32 v1, v2, v0", ROTATION, [2], [63, 0, OLD, ZERO, *range(3, 63)]),
    ("gfx942", "ds_permute_b32 v1, v2, v0", {"v2": 4}, [63], [ZERO, 62, *[ZERO] * 61, OLD]),
    ("gfx942", "ds_swizzle_b32 v1, v0", {}, [], repeated([0] * 32)),
    ("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(QUAD_PERM,3,0,0,2)", {}, [], repeated([3, 0, 0, 2])),
    ("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,2)", {}, [0], [OLD, 3, ZERO, *repeated([2, 3, 0, 1])[3:]]),
    ("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(REVERSE,8)", {}, [], repeated(range(7, -1, -1))),
    ("gfx942", "ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST,8,5)", {}, [], repeated([5] * 8)),
    ("gfx942", 'ds_swizzle_b32 v1, v0 offset:swizzle(BITMASK_PERM,"001pi")', {}, [], repeated([5, 4, 7, 6] * 8)),
]


def moves_are_right(opcode):
    return all(
        sources(numbered(arch, inactive, **more).run(*lines.split("; "))) == expected
        for arch, lines, more, inactive, expected in MOVES
        if lines.split()[0] == opcode
    )


@pytest.mark.parametrize("opcode", ACROSS_LANES)
def test_each_move_is_right_and_a_fault_in_it_is_caught(opcode, monkeypatch):
    assert any(lines.split()[0] == opcode for _, lines, *_ in MOVES)
    assert moves_are_right(opcode)
    decode = ACROSS_LANES[opcode]

    def from_the_wrong_register(statement, chip):
        statement.words = [word.replace("v0", "v3").replace("s0", "s3") for word in statement.words]
        return ACROSS_LANES["v_swap_b32"](statement, chip) if "lane64" in opcode else decode(statement, chip)

    monkeypatch.setitem(ACROSS_LANES, opcode, from_the_wrong_register)
    assert not moves_are_right(opcode)


def test_swap_of_halves():
    machine = Machine("gfx1100", v0=0x1111_2222, v1=0x3333_4444).run("v_swap_b16 v0.h, v1.l", "v_swap_b16 v1.h, v1.l")
    assert (machine["v0"][0], machine["v1"][0]) == (0x4444_2222, 0x1111_3333)


def test_a_swap_moves_whole_registers():
    machine = Machine(v0=0x1111_2222, v1=0x3333_4444).run("v_swap_b32 v0, v1")
    assert (machine["v0"][0], machine["v1"][0]) == (0x3333_4444, 0x1111_2222)


def test_waves_in_lockstep_move_data_as_each_would_alone():
    random = Random(0)
    dpp = [("gfx942", f"v_mov_b32_dpp v1, v0 {text} bank_mask:0xb", {}) for text in PATTERNS]
    for arch, lines, more, *_ in (*MOVES, *dpp):
        lanes = Machine(arch).lanes
        masks = [2**lanes - 1 if "_swap_" in lines[2:] else random.getrandbits(lanes) for _ in range(3)]
        data = np.arange(3 * lanes).reshape(3, lanes) + 100
        alone = [Machine(arch, v0=v0, v1=7, exec=mask, **more) for v0, mask in zip(data, masks, strict=True)]
        more = {name: np.tile(value, 3) if np.ndim(value) else value for name, value in more.items()}
        together = Machine(arch, count=3, v0=data.ravel(), v1=7, exec=scalar_of(masks), **more)
        expected = [each for machine in alone for each in machine.run(*lines.split("; "))["v1"]]
        assert together.run(*lines.split("; "))["v1"] == expected, lines


@pytest.mark.parametrize("line", ["v_readlane_b32 s1, v0, m0", "v_writelane_b32 v1, 0, m0", "s_movrels_b32 s1, s2"])
def test_waves_that_choose_different_places_part(line):
    with pytest.raises(Diverged):
        Machine(count=2, m0=scalar_of([1, 2])).run(line)


def test_the_crossbar_must_be_waited_for():
    machine = numbered().run("ds_bpermute_b32 v1, v2, v0")
    with pytest.raises(Fault, match="uses v1 before a wait"):
        machine.wave.require_ready(machine.decode("v_mov_b32 v2, v1"))


@pytest.mark.parametrize(
    ("line", "gap"),
    [
        ("v_mov_b32_dpp v1, v0 row_mask:0xf", "form of DPP"),
        ("ds_swizzle_b32 v1, v0 offset:swizzle(ROTATE,0,1)", "ROTATE"),
        ("ds_swizzle_b32 v1, v0 offset:49184", "49184"),
        ("v_permlane16_b32 v1, v0, s0, s1 op_sel:[0,0,1,0]", "op_sel"),
        ("v_permlane32_swap_b32 v1, v0", "inactive lanes"),
    ],
)
def test_gaps_are_named(line, gap):
    with pytest.raises(Unsupported, match=gap):
        numbered("gfx950", inactive=[5]).run(line)
