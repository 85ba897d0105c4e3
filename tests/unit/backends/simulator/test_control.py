"""Waits, branches and modes, on lines of disassembly."""

import numpy as np
import pytest

from lanewise.backends.simulator import memory, registers
from lanewise.backends.simulator.decoder import decode
from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.lockstep import Diverged
from lanewise.backends.simulator.syntax import EXEC, SCC, VCC
from lanewise.backends.simulator.wave import Chip, Wave

BUFFER = memory.free_address(0)


def execute(arch, text, *, count=1, forbidden=0):
    """s[0:1] and v[0:1] point to a buffer, v[2:3] to shared memory, and v4 is 0."""
    chip = Chip(arch)
    regions = memory.Region("the buffer", BUFFER, 64, memory.poisoned(64)), memory.shared(64, count, chip.lanes)
    wave = Wave(chip.lanes, memory.AddressSpace(regions), mode=0x3F0, count=count, forbidden=forbidden)
    wave.scalar[:2] = BUFFER % 2**32, BUFFER >> 32
    wave.vector[:5] = np.array([*wave.scalar[:2], 0, regions[1].start >> 32, 0])[:, None]
    for number, line in enumerate(filter(None, text.split("; "))):
        wave.address = memory.CODE_ADDRESS + 4 * number
        instruction = decode(line, chip)
        if (instruction.uses | instruction.loads) & wave.watched:
            wave.require_ready(instruction)
        instruction.run(wave)
    return wave


GLOBAL, SHARED, SCALAR = "global_load_dword v9, v[0:1], off", "ds_read_b32 v9, v4", "s_load_dword s9, s[0:1], 0x0"
LATER_GLOBAL, LATER_SHARED, STORE = (
    GLOBAL.replace("v9", "v8"),
    "ds_read_b32 v8, v4",
    "global_store_dword v[0:1], v4, off",
)
USE = "v_add_f32_e64 v7, s9, v9"


@pytest.mark.parametrize(
    ("arch", "before", "enough", "too_little"),
    [
        ("gfx942", GLOBAL, "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1) expcnt(0) lgkmcnt(0)"),
        ("gfx942", f"{GLOBAL}; {LATER_GLOBAL}", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(2)"),
        ("gfx942", f"{GLOBAL}; {STORE}", "s_waitcnt vmcnt(1)", ""),
        ("gfx1100", f"{GLOBAL}; {STORE}", "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(1); s_waitcnt_vscnt null, 0x0"),
        ("gfx942", f"{SHARED}; {LATER_SHARED}", "s_waitcnt lgkmcnt(1)", "s_waitcnt vmcnt(0) lgkmcnt(2)"),
        ("gfx942", f"{SCALAR}; s_load_dword s8, s[0:1], 0x0", "s_waitcnt lgkmcnt(0)", "s_waitcnt lgkmcnt(1)"),
        ("gfx942", f"{SHARED}; s_load_dword s8, s[0:1], 0x0", "s_waitcnt lgkmcnt(0)", "s_waitcnt lgkmcnt(1)"),
        ("gfx942", "flat_load_dword v9, v[0:1]", "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"),
        ("gfx942", "flat_load_dword v9, v[2:3]", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"),
        ("gfx942", "ds_bpermute_b32 v9, v4, v4", "s_waitcnt lgkmcnt(0)", ""),
        ("gfx942", "ds_read2_b32 v[8:9], v4 offset1:1", "s_waitcnt lgkmcnt(0)", ""),
        ("gfx942", "global_atomic_add v9, v[0:1], v4, off sc0", "s_waitcnt vmcnt(0)", ""),
        ("gfx942", "s_memtime s[8:9]", "s_waitcnt lgkmcnt(0)", ""),
        ("gfx1201", GLOBAL, "s_wait_loadcnt 0x0", "s_wait_dscnt 0x0; s_wait_kmcnt 0x0; s_wait_storecnt 0x0"),
        ("gfx1201", SCALAR, "s_wait_kmcnt 0x0", "s_wait_loadcnt_dscnt 0x0"),
        ("gfx1201", GLOBAL, "s_wait_loadcnt_dscnt 0x1", "s_wait_loadcnt_dscnt 0x100"),
        ("gfx1201", SHARED, "s_wait_storecnt_dscnt 0x100", "s_wait_loadcnt_dscnt 0x1"),
    ],
)
def test_a_register_is_ready_only_after_its_wait(arch, before, enough, too_little):
    execute(arch, f"{before}; {enough}; {USE}")
    with pytest.raises(Fault, match=r"uses [sv]9 before a wait \(s_waitcnt\) for the load at 0x0"):
        execute(arch, f"{before}; {too_little}; {USE}")


def test_a_late_load_could_overwrite_a_newer_value():
    with pytest.raises(Fault, match="uses v9 before a wait"):
        execute("gfx942", f"{GLOBAL}; v_mov_b32_e32 v9, 0")


@pytest.mark.parametrize(("first", "second"), [(GLOBAL, SHARED), (SHARED, GLOBAL), (SCALAR, SCALAR)])
def test_two_loads_that_finish_in_any_order_need_a_wait_between_them(first, second):
    execute("gfx942", f"{GLOBAL}; {GLOBAL}; s_waitcnt vmcnt(0); {first}; s_waitcnt vmcnt(0) lgkmcnt(0); {second}")
    with pytest.raises(Fault, match="9 before a wait"):
        execute("gfx942", f"{first}; {second}")


def test_the_halves_of_a_register_wait_apart():
    load = "global_load_d16_hi_b16 v9, v[0:1], off"
    execute("gfx1100", f"{load}; global_load_d16_b16 v9, v[0:1], off")
    execute("gfx1100", f"{load}; v_mov_b16_e32 v7.l, v9.l")
    with pytest.raises(Fault, match="uses v9 before a wait"):
        execute("gfx1100", f"{load}; v_mov_b16_e32 v7.l, v9.h")


def test_a_register_that_the_kernel_did_not_ask_for():
    beyond = registers.ALL_VECTOR & ~registers.vector_range(0, 8)
    assert execute("gfx942", "v_mov_b32_e32 v7, 3", forbidden=beyond).vector[7, 0] == 3
    for line, name in (("v_mov_b32_e32 v8, 0", "v8"), ("v_accvgpr_read_b32 v0, a1", "a1"), (GLOBAL, "v9")):
        with pytest.raises(Fault, match=f"uses {name}, which the kernel's descriptor does not allocate"):
            execute("gfx942", line, forbidden=beyond)


@pytest.mark.parametrize(("name", "register"), [("scc", SCC), ("vcc", VCC), ("exec", EXEC)])
@pytest.mark.parametrize("value", [0, 1])
def test_branches(name, register, value):
    for suffix, taken in zip(("0", "1") if name == "scc" else ("z", "nz"), (not value, value), strict=True):
        wave = execute("gfx1100", "")  # whose masks have 32 bits
        wave.next, wave.scalar[register] = 100, value
        decode(f"s_cbranch_{name}{suffix} 65533", Chip("gfx1100")).run(wave)
        assert wave.next == (88 if taken else 100)


def test_waves_in_lockstep_part_at_a_branch_that_they_take_differently():
    wave = execute("gfx942", "", count=3)
    wave.scalar[SCC] = np.array([1, 0, 1], object)
    with pytest.raises(Diverged) as caught:
        decode("s_cbranch_scc1 4", Chip("gfx942")).run(wave)
    part = wave.part(caught.value.chosen)
    assert (wave.next, part.groups.tolist(), part.scalar[SCC], part.vector.shape[1]) == (0, [0, 2], 1, 128)


def test_the_mode_is_set_by_fields():
    wave = execute(
        "gfx942", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0; s_getreg_b32 s5, hwreg(HW_REG_MODE, 4, 4)"
    )
    assert (wave.scalar[5], wave.flushes(32), wave.flushes(64)) == (12, (True, True), (False, False))
    assert execute("gfx1100", "s_denorm_mode 3").flushes(16) == (True, True)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("v_future_b32 v0, v1", "the opcode v_future_b32"),
        ("s_future_b32 s0, s1", "the opcode s_future_b32"),
        ("global_future_b32 v0, v[0:1], off", "the opcode global_future_b32"),
        ("image_load v0, v0, s[0:7] dmask:0x1", "the opcode image_load"),
        ("v_mov_b32_e32 v0, v1 future:1", "the modifier future"),
        ("ds_read_b32 v9, v4 gds", "the modifier gds"),
        ("buffer_load_dword v9, v4, s[0:3], 0 idxen", "the modifier idxen"),
        ("v_mov_b32_e32 v0, src_future", "the operand src_future"),
        ("s_round_mode 0x1", "directed rounding"),
        ("s_getreg_b32 s0, hwreg(HW_REG_HW_ID)", "the hardware register HW_ID"),
        ("s_barrier_signal 3", "named barriers"),
    ],
)
def test_what_is_unknown_is_named(line, named):
    with pytest.raises(Unsupported, match=f"needs {named}, which the simulator lacks"):
        execute("gfx942", line)
