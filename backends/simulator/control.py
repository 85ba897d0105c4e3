"""Decodes the instructions that steer a wave: branches, calls, waits, barriers and changes of mode."""

import re
import time
from collections.abc import Callable

from lanewise.backends.simulator import registers
from lanewise.backends.simulator.counters import Queue
from lanewise.backends.simulator.faults import Fault, Unsupported
from lanewise.backends.simulator.lockstep import Scalar, uniform
from lanewise.backends.simulator.syntax import M0, SCC, VCC, Statement, operand
from lanewise.backends.simulator.values import B32, B64, scalar_reader, scalar_writer, signed
from lanewise.backends.simulator.wave import Chip, Instruction, Pause, Run, Wave
from lanewise.model.errors import Kind

Decode = Callable[[Statement, Chip], Instruction]
ROUNDING = 0xF  # of MODE; 0 is to nearest even in every type
_SIMULATED_MODES = 0x3F0  # FP_DENORM, DX10_CLAMP and IEEE

# These bear on timing, caches and hazards, none of which is simulated.
_NO_EFFECT = (
    "s_nop v_nop s_clause s_delay_alu s_setprio s_waitcnt_depctr s_wait_alu s_waitcnt_vscnt s_waitcnt_expcnt "
    "s_wait_storecnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt s_set_inst_prefetch_distance s_inst_prefetch "
    "s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data s_prefetch_data_pc_rel s_wakeup s_icache_inv s_dcache_inv "
    "s_dcache_wb s_gl1_inv s_version buffer_gl0_inv buffer_gl1_inv"
)
_CACHE_CONTROLS = (
    "buffer_wbl2 buffer_inv buffer_invl2 buffer_wbinvl1 buffer_wbinvl1_vol global_inv global_wb global_wbinv"
)
_CONDITIONS: dict[str, Callable[[Wave], Scalar]] = {
    "s_branch": lambda wave: True,
    "s_cbranch_scc0": lambda wave: wave.scalar[SCC] == 0,
    "s_cbranch_scc1": lambda wave: wave.scalar[SCC] != 0,
    "s_cbranch_vccz": lambda wave: wave.lane_mask(VCC) == 0,
    "s_cbranch_vccnz": lambda wave: wave.lane_mask(VCC) != 0,
    "s_cbranch_execz": lambda wave: wave.exec == 0,
    "s_cbranch_execnz": lambda wave: wave.exec != 0,
}
_COUNTED = {
    **dict.fromkeys(("vmcnt", "loadcnt"), (Queue.VECTOR,)),
    "lgkmcnt": (Queue.SHARED, Queue.SCALAR),
    "dscnt": (Queue.SHARED,),
    "kmcnt": (Queue.SCALAR,),
    **dict.fromkeys(("expcnt", "storecnt"), ()),
}


def _always(run: Run) -> Decode:
    """For an instruction whose operands and modifiers change nothing here."""

    def decode(statement: Statement, chip: Chip) -> Instruction:
        statement.modifiers.clear()
        return Instruction(run)

    return decode


def _cache_control(statement: Statement, chip: Chip) -> Instruction:
    """Some count as loads do. To count one too many is lenient: a wait then proves more."""
    return _always(lambda wave: wave.issue(Queue.VECTOR))(statement, chip)


def _branch(statement: Statement, chip: Chip) -> Instruction:
    taken, distance = _CONDITIONS[statement.opcode], 4 * signed(int(statement.words[0], 0), 16)

    def run(wave: Wave) -> None:
        if uniform(taken(wave)):
            wave.next += distance

    return Instruction(run)


def _call(statement: Statement, chip: Chip) -> Instruction:
    """s_getpc only saves the next address, s_setpc only jumps, and s_swappc does both."""
    operands = statement.operands
    save = scalar_writer(operand("null") if "setpc" in statement.opcode else operands[0])
    target = (lambda wave: wave.next) if "getpc" in statement.opcode else scalar_reader(operands[-1], B64)

    def run(wave: Wave) -> None:
        after, wave.next = wave.next, uniform(target(wave))
        save(wave, after)

    return Instruction(run, registers.of(*operands))


def _wait(statement: Statement, chip: Chip) -> Instruction:
    if statement.opcode == "s_waitcnt":
        counts = re.findall(r"(\w+)\((\d+)\)", " ".join([*statement.words, *statement.modifiers]))
        statement.modifiers.clear()
    elif statement.opcode == "s_wait_idle":
        counts = [(name, 0) for name in _COUNTED]
    else:  # with two counters, each has a byte of the operand
        names = reversed(statement.opcode.split("_")[2:])
        counts = [(name, int(statement.words[-1], 0) >> 8 * index & 63) for index, name in enumerate(names)]
    waits = [(queue, int(count)) for name, count in counts for queue in _COUNTED[name]]

    def run(wave: Wave) -> None:
        for queue, count in waits:
            wave.counters.wait(queue, count)
        wave.watch_anew()

    return Instruction(run)


def _barrier(statement: Statement, chip: Chip) -> Instruction:
    """RDNA4 arrives and waits in two instructions, and names the group's barrier as -1."""
    if statement.words and signed(int(statement.words[0], 0), 16) != -1:
        raise Unsupported("named barriers")
    arrives, waits = statement.opcode != "s_barrier_wait", statement.opcode != "s_barrier_signal"

    def run(wave: Wave) -> Pause | None:
        wave.arrivals += arrives
        return Pause.AT_BARRIER if waits else None

    return Instruction(run)


def _trap(wave: Wave) -> None:
    raise Fault(Kind.CRASH, "traps")


def _past_the_end(wave: Wave) -> None:
    raise Fault(Kind.CRASH, "is padding, which no wave may reach")


def _message(statement: Statement, chip: Chip) -> Instruction:
    if "MSG_DEALLOC_VGPRS" in statement.words[0]:
        return Instruction(lambda wave: None)
    if "MSG_RTN_GET_REALTIME" in statement.words[-1]:
        return _clock(statement, chip)
    raise Unsupported(f"the message {statement.words[-1]}")


def _ticks() -> int:
    """At 100 MHz, as the chips' real-time counter."""
    return time.monotonic_ns() // 10


def _clock(statement: Statement, chip: Chip) -> Instruction:
    result = operand(statement.words[0])
    write, loaded = scalar_writer(result), registers.of(result)

    def run(wave: Wave) -> None:
        write(wave, _ticks())
        wave.issue(Queue.SCALAR, loaded)

    return Instruction(run, loads=loaded)


def _hardware_field(word: str) -> tuple[str, int, int]:
    """A hardware register's name, and the lowest bit and the width of a field."""
    name, low, width = [*re.findall(r"\w+", word)[1:], "0", "32"][:3]
    return name.removeprefix("HW_REG_").removeprefix("WAVE_"), int(low), int(width)


def _get_register(statement: Statement, chip: Chip) -> Instruction:
    result, (name, low, width) = operand(statement.words[0]), _hardware_field(statement.words[1])
    readers: dict[str, Callable[[Wave], int]] = {
        "MODE": lambda wave: wave.mode,
        "SHADER_CYCLES": lambda wave: _ticks() % 2**20,
        "SHADER_CYCLES_LO": lambda wave: _ticks(),
        "SHADER_CYCLES_HI": lambda wave: _ticks() >> 32,
    }
    if not (read := readers.get(name)):
        raise Unsupported(f"the hardware register {name}")
    write = scalar_writer(result)
    return Instruction(lambda wave: write(wave, (read(wave) >> low) % 2**width), registers.of(result))


def _set_mode(statement: Statement, chip: Chip) -> Instruction:
    fields = {"s_round_mode": ("MODE", 0, 4), "s_denorm_mode": ("MODE", 4, 4)}
    name, low, width = fields.get(statement.opcode) or _hardware_field(statement.words[0])
    if name != "MODE":
        raise Unsupported(f"the hardware register {name}")
    source, field = operand(statement.words[-1]), (1 << width) - 1 << low
    read = scalar_reader(source, B32)

    def run(wave: Wave) -> None:
        wave.mode = checked_mode(wave.mode & ~field | uniform(read(wave)) << low & field)

    return Instruction(run, registers.of(source))


def checked_mode(mode: int) -> int:
    """A value for the MODE register. Raises Unsupported unless the simulator honours it."""
    if mode & ~_SIMULATED_MODES:
        raise Unsupported("directed rounding" if mode & ROUNDING else f"the mode {mode:#x}")
    return mode


def _start_indexing(statement: Statement, chip: Chip) -> Instruction:
    source, moved = operand(statement.words[0]), frozenset(re.findall(r"SRC\d|DST", statement.words[1]))
    read = scalar_reader(source, B32)

    def run(wave: Wave) -> None:
        wave.indexing = uniform(read(wave)) & 0xFF, moved
        wave.scalar[M0] = wave.scalar[M0] & ~0xFF | wave.indexing[0]
        wave.watch_anew()

    return Instruction(run, registers.of(source))


def _stop_indexing(wave: Wave) -> None:
    wave.indexing = None
    wave.watch_anew()


def _for_each(opcodes: str, decode: Decode) -> dict[str, Decode]:
    return dict.fromkeys(opcodes.split(), decode)


CONTROL: dict[str, Decode] = {
    **_for_each(_NO_EFFECT, _always(lambda wave: None)),
    **_for_each(_CACHE_CONTROLS, _cache_control),
    **dict.fromkeys(_CONDITIONS, _branch),
    **_for_each("s_getpc_b64 s_setpc_b64 s_swappc_b64", _call),
    **_for_each("s_waitcnt s_wait_idle s_wait_loadcnt s_wait_dscnt s_wait_kmcnt", _wait),
    **_for_each("s_wait_loadcnt_dscnt s_wait_storecnt_dscnt", _wait),
    **_for_each("s_barrier s_barrier_signal s_barrier_wait", _barrier),
    **_for_each("s_sendmsg s_sendmsg_rtn_b32 s_sendmsg_rtn_b64", _message),
    **_for_each("s_memtime s_memrealtime", _clock),
    **_for_each("s_setreg_b32 s_setreg_imm32_b32 s_round_mode s_denorm_mode", _set_mode),
    "s_getreg_b32": _get_register,
    "s_set_gpr_idx_on": _start_indexing,
    "s_set_gpr_idx_off": _always(_stop_indexing),
    "s_sleep": _always(lambda wave: Pause.SLEEPING),
    "s_endpgm": _always(lambda wave: Pause.ENDED),
    "s_trap": _always(_trap),
    "s_code_end": _always(_past_the_end),
}
