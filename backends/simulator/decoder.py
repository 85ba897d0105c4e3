"""From a line of disassembly to what it does."""

import re
from functools import lru_cache

from lanewise.backends.simulator import registers, scalar_alu, transfers, vector_alu
from lanewise.backends.simulator.control import CONTROL, Decode
from lanewise.backends.simulator.faults import Unsupported
from lanewise.backends.simulator.lanes import ACROSS_LANES
from lanewise.backends.simulator.lockstep import uniform
from lanewise.backends.simulator.syntax import M0, Place, Statement, operand
from lanewise.backends.simulator.wave import Chip, Instruction, Pause, Wave

_RELATIVE = {
    "v_movrels_b32": frozenset({"SRC0"}),
    "v_movreld_b32": frozenset({"DST"}),
    "v_movrelsd_b32": frozenset({"SRC0", "DST"}),
}


@lru_cache(maxsize=1 << 15)
def decode(text: str, chip: Chip) -> Instruction:
    """Raises Unsupported for an opcode, an operand or a modifier that the simulator does not know."""
    first, *others = statements = [Statement(part) for part in text.split(" :: ")]
    instruction = vector_alu.dual(first, others[0], chip) if others else _decoder(first.opcode)(first, chip)
    for statement in statements:
        statement.require_all_taken()
    return instruction


def _decoder(opcode: str) -> Decode:
    if listed := CONTROL.get(opcode) or ACROSS_LANES.get(opcode):
        return listed
    if opcode in _RELATIVE:
        return _relative_move
    if opcode.startswith("s_"):
        return transfers.scalar_load if opcode.startswith("s_load_") else scalar_alu.decode
    return transfers.decode if opcode.partition("_")[0] in transfers.SPACES else vector_alu.decode


def indexed(text: str, index: int, moved: frozenset[str], wave: Wave, chip: Chip) -> Instruction:
    """A move, with `index` added to some registers. Out of range, a source is v0 and a result is dropped."""
    if not (found := re.fullmatch(r"v_mov_b32(?:_e32)? (v\d+), (\S+)", text)):
        raise Unsupported("register indexing in this instruction")
    words = {"DST": found[1], "SRC0": found[2]}
    for name in moved.intersection(words):
        if (register := operand(words[name])).place is Place.VECTOR:
            number = register.first + index
            exists = number < 256 and not registers.vector_range(number, 1) & wave.forbidden
            if not exists and name == "DST":
                return Instruction(lambda wave: None)
            words[name] = f"v{number * exists}"
    return decode(f"v_mov_b32 {words['DST']}, {words['SRC0']}", chip)


def _relative_move(statement: Statement, chip: Chip) -> Instruction:
    """RDNA's indexing, by M0."""
    text, moved = f"v_mov_b32 {', '.join(statement.words)}", _RELATIVE[statement.opcode]
    if statement.dpp or statement.sdwa:
        raise Unsupported("register indexing in this form")

    def run(wave: Wave) -> Pause | None:
        move = indexed(text, uniform(wave.scalar[M0]), moved, wave, chip)
        wave.require_ready(move)
        return move.run(wave)

    return Instruction(run)
