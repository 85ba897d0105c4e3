"""Loads, stores and their limits, on lines of disassembly."""

import numpy as np
import pytest

from lanewise.backends.simulator import memory
from lanewise.backends.simulator.addressing import PRIVATE_RESOURCE
from lanewise.backends.simulator.decoder import decode
from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.wave import Chip, Wave

BUFFER, OLD = memory.free_address(0), 0xAAAABBBB


class Machine:
    """Byte i of the buffer is 0x80 + i. s[0:1] points to it, v0 is 4 times the lane, and v8 to v11 hold OLD."""

    def __init__(self, arch="gfx1100", size=128, lanes=2):
        self.chip, self.data = Chip(arch), np.arange(0x80, 0x80 + size).astype(np.uint8)
        regions = memory.shared(1024, 1, self.chip.lanes), memory.private(32, self.chip.lanes)
        space = memory.AddressSpace([memory.Region("the buffer", BUFFER, size, self.data), *regions])
        self.wave = Wave(self.chip.lanes, space, mode=0x3F0)
        self.wave.scalar[:2] = BUFFER % 2**32, BUFFER >> 32
        self.wave.vector[0], self.wave.vector[8:12] = 4 * np.arange(self.chip.lanes), OLD
        self.wave.set_exec((1 << lanes) - 1)

    def run(self, text):
        """Returns v8 to v11 of lane 1."""
        for line in text.split("; "):
            decode(line, self.chip).run(self.wave)
        assert (self.wave.vector[8:12, ~self.wave.active] == OLD).all()
        return self.wave.vector[8:12, 1].tolist()


@pytest.mark.parametrize(
    ("arch", "opcode", "first"),
    [
        ("gfx942", "ubyte", 0x85),
        ("gfx942", "sbyte", 0xFFFFFF85),
        ("gfx942", "ushort", 0x8685),
        ("gfx942", "sshort", 0xFFFF8685),
        ("gfx942", "dword", 0x88878685),
        ("gfx942", "short_d16_hi", 0x86850000),
        ("gfx1100", "u8", 0x85),
        ("gfx1100", "i16", 0xFFFF8685),
        ("gfx1100", "d16_b16", 0xAAAA8685),
        ("gfx1100", "d16_i8", 0xAAAAFF85),
        ("gfx1100", "d16_hi_u8", 0x0085BBBB),
    ],
)
def test_loads(arch, opcode, first):
    assert Machine(arch).run(f"global_load_{opcode} v8, v0, s[0:1] offset:1") == [first, OLD, OLD, OLD]


@pytest.mark.parametrize(
    ("line", "stored"),
    [
        ("b8 v0, v8", "bb"),
        ("d16_hi_b8 v0, v8", "aa"),
        ("d16_hi_b16 v0, v8", "aaaa"),
        ("b96 v0, v[8:10]", "bbbbaaaa" * 3),
    ],
)
def test_stores(line, stored):
    machine = Machine(lanes=1)
    expected = bytearray(machine.data)
    expected[2 : 2 + len(stored) // 2] = bytes.fromhex(stored)
    machine.run(f"global_store_{line}, s[0:1] offset:2")
    assert machine.data.tobytes() == expected


def test_pairs_in_shared_memory():
    machine = Machine()
    machine.run("ds_store_2addr_stride64_b32 v0, v0, v8 offset0:1 offset1:2")
    assert machine.run("ds_load_2addr_b32 v[8:9], v0 offset0:128 offset1:64; ds_load_b32 v10, v0") == [
        OLD,
        4,
        memory.POISON,
        OLD,
    ]


def test_each_lane_has_its_own_private_memory_however_it_is_addressed():
    machine = Machine("gfx90a")
    machine.wave.scalar[4:10] = *PRIVATE_RESOURCE, 8 * 64, 8
    machine.run("buffer_store_dword v0, off, s[4:7], s8 offset:4; v_mov_b32_e32 v1, 12")
    machine.run("s_mov_b64 s[2:3], src_private_base; v_mov_b32_e32 v2, s3; flat_load_dword v8, v[1:2]")
    machine.run("scratch_load_dword v9, off, s9 offset:4; scratch_load_dword v10, v1, off")
    assert machine.run("buffer_load_dword v11, v1, s[4:7], 0 offen") == [4] * 4
    with pytest.raises(Fault, match="offset 32 of private memory, which has 32 bytes"):
        machine.run("scratch_store_dword off, v0, s9 offset:24")


def test_a_buffer_resource_checks_its_range():
    machine = Machine()
    machine.wave.scalar[2:4] = 8, 0
    assert machine.run("buffer_load_b32 v8, v0, s[0:3], 0 offen; buffer_load_b32 v9, v0, s[0:3], 0 offen offset:4")[
        :2
    ] == [0x87868584, 0]
    with pytest.raises(Unsupported, match="only partly"):
        machine.run("buffer_load_b64 v[8:9], v0, s[0:3], 0 offen")


def test_a_scalar_load_ignores_the_low_bits_of_its_address():
    machine = Machine("gfx1201")
    machine.run("s_mov_b32 s2, 11; s_load_b64 s[4:5], s[0:1], s2 offset:-0x4; s_load_i8 s6, s[0:1], 0x3")
    assert machine.wave.scalar[4:7] == [0x87868584, 0x8B8A8988, 0xFFFFFF83]


@pytest.mark.parametrize(
    ("size", "line", "allowed"),
    [
        (12, "global_load_b128 v[8:11], v0, s[0:1]", True),
        (8, "global_load_b128 v[8:11], v0, s[0:1]", False),
        (16, "global_load_b128 v[8:11], v0, s[0:1] offset:4", False),
        (12, "global_store_b128 v0, v[8:11], s[0:1]", False),
        (5, "s_load_b32 s4, s[0:1], 0x4", True),
        (4, "s_load_b32 s4, s[0:1], 0x4", False),
        (4, "global_load_u8 v8, v0, s[0:1] offset:-1", False),
    ],
)
def test_only_a_load_that_a_compiler_has_widened_may_pass_the_end(size, line, allowed):
    machine = Machine(size=size, lanes=1)
    if allowed:
        machine.run(line)
        assert machine.wave.vector[8, 0] == 0x83828180 or machine.wave.scalar[4] % 256 == 0x84
    else:
        with pytest.raises(Fault, match=f"of the buffer, which has {size} bytes"):
            machine.run(line)


def test_an_inactive_lane_may_have_any_address():
    machine = Machine(size=8)
    assert machine.run("global_load_b32 v8, v0, s[0:1]")[0] == 0x87868584
    machine.wave.set_exec(7)
    with pytest.raises(Fault, match="in lane 2: offset 8 of the buffer"):
        machine.run("global_load_b32 v8, v0, s[0:1]")


def test_an_atomic_must_be_aligned():
    with pytest.raises(Fault, match="04, which is not aligned"):
        Machine().run("global_atomic_add_u64 v0, v[8:9], s[0:1]")


def test_a_buffer_crosses_a_multiple_of_4_gib():
    assert (BUFFER % 256, BUFFER + 256 >> 32) == (0, (BUFFER >> 32) + 1)


@pytest.mark.parametrize(
    ("arch", "mode", "total"), [("gfx90a", 0x3F0, (0, 3)), ("gfx942", 0x3F0, (3, 3)), ("gfx942", 0x3C0, (3, 0))]
)
def test_which_atomic_sums_flush(arch, mode, total):
    machine = Machine(arch)
    machine.wave.mode, machine.wave.vector[1:3] = mode, [[1], [2]]
    machine.run("global_store_dword v0, v1, s[0:1]; global_atomic_add_f32 v0, v2, s[0:1]")
    machine.run("ds_write_b32 v0, v1; ds_add_f32 v0, v2")
    assert tuple(machine.run("global_load_dword v8, v0, s[0:1]; ds_read_b32 v9, v0")[:2]) == total


@pytest.mark.parametrize(("opcode", "at", "words"), [("dword", 76, 1), ("dwordx3", 88, 3), ("dwordx4", 88, 4)])
def test_a_load_to_shared_memory_lands_by_m0_offset_and_lane(opcode, at, words):
    machine = Machine("gfx950")
    load = f"s_mov_b32 m0, 64; global_load_lds_{opcode} v0, s[0:1] offset:8"
    found = machine.run(f"{load}; v_mov_b32_e32 v1, {at}; ds_read_b128 v[8:11], v1")
    assert found == [0x8F8E8D8C, 0x93929190, 0x97969594, 0x9B9A9998][:words] + [memory.POISON] * (4 - words)


@pytest.mark.parametrize(
    ("bits", "column"), [(8, bytes(range(1, 128, 16))), (16, bytes([2, 3, 34, 35, 66, 67, 98, 99]))]
)
def test_a_transposing_load_gives_each_lane_a_column(bits, column):
    machine = Machine("gfx950", lanes=64)
    machine.wave.vector[0] *= 2
    machine.wave.vector[2:4] = np.arange(512).astype(np.uint8).view("<u4").reshape(64, 2).T
    found = machine.run(f"ds_write_b64 v0, v[2:3]; ds_read_b64_tr_b{bits} v[8:9], v0")
    assert np.uint32(found[:2]).tobytes() == column
    machine.wave.set_exec(3)
    with pytest.raises(Unsupported, match="inactive lanes"):
        machine.run(f"ds_read_b64_tr_b{bits} v[8:9], v0")
