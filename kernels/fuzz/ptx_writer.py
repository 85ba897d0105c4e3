"""The lines of one PTX function: its registers, its operands and their conversions.

Registers have no type but their width. An 8-bit value is the low half of a .b16, whose high half means nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from lanewise.kernels.fuzz.program import Constant, Operand, stored_as
from lanewise.kernels.fuzz.values import scalar
from lanewise.kernels.types import F32, PRED, U16, Type


def register_type(type: Type) -> str:
    """As a register is declared."""
    return "pred" if type is PRED else f"b{max(16, type.bits)}"


def immediate(constant: Constant, type: Type) -> str:
    """A constant as an operand."""
    if type is PRED:
        return "1" if constant else "0"
    if not type.is_integer:
        bits = int(scalar(constant, type).view(stored_as(type).dtype))
        return f"0f{bits:08X}" if type is F32 else f"0d{bits:016X}"
    number = type.wrapped(int(constant))
    return str(number) if abs(number) < 1000 or -(1 << 63) < number < 0 else hex(number % (1 << 64))


class Writer:
    """Collects instructions. Each name that it makes starts with `prefix`."""

    def __init__(self, prefix: str, types: Mapping[str, Type], special: Mapping[str, str]) -> None:
        """`special` has the register of each built-in value."""
        self.prefix, self._types, self._special = prefix, types, special
        self._registers: dict[str, list[str]] = defaultdict(list)
        self._lines: list[str] = []
        self._count = 0
        self.emit = self._lines.append

    def lines(self) -> list[str]:
        """The declarations, and then the instructions."""
        return [*(f".reg .{type} {', '.join(names)};" for type, names in self._registers.items()), *self._lines]

    def define(self, name: str, type: Type) -> str:
        """Declares the register of a value."""
        self._registers[register_type(type)].append(register := self.prefix + name)
        return register

    def scratch(self, type: Type) -> str:
        """A new register. No value's name starts with a digit."""
        self._count += 1
        return self.define(str(self._count), type)

    def compute(self, instruction: str, type: Type, *operands: object) -> str:
        """Returns the new register that has the instruction's result."""
        self.emit(f"{instruction} {(result := self.scratch(type))}, {', '.join(map(str, operands))};")
        return result

    def operand(self, operand: Operand, type: Type) -> str:
        """A register or an immediate of that type. A predicate is always a register."""
        if not isinstance(operand, str):
            return self.register(operand, type) if type is PRED else immediate(operand, type)
        # Only mov and cvt can read a special register.
        special = self._special.get(operand)
        register = self.compute("mov.u32", self._types[operand], special) if special else self.prefix + operand
        return self.converted(register, self._types[operand], type)

    def register(self, operand: Operand, type: Type) -> str:
        """A register of that type."""
        if isinstance(operand, str):
            return self.operand(operand, type)
        return self.compute(f"mov.{register_type(type)}", type, immediate(operand, type))

    def converted(self, register: str, source: Type, target: Type) -> str:
        """As C converts. Between types of one width that takes no instruction."""
        if source is target or source.bits == target.bits:
            return register
        if source is PRED:
            return self.compute(f"selp.{register_type(target)}", target, 1, 0, register)
        if target is PRED:
            whole = self.converted(register, source, U16) if source.bits == 8 else register
            return self.compute(f"setp.ne.{register_type(source)}", PRED, whole, 0)
        if (source.bits, target.bits) == (16, 8):
            return register
        return self.compute(f"cvt.{source.name[0]}{max(16, target.bits)}.{source}", target, register)

    def assign(self, values: Iterable[tuple[str, Type]], operands: Iterable[Operand]) -> None:
        """All at once, since in a loop one of the `values` may also be another's operand."""
        moves = [
            (self.prefix + name, self.operand(each, type), type)
            for (name, type), each in zip(values, operands, strict=True)
        ]
        for place, (register, source, type) in enumerate(moves):
            if any(source == earlier for earlier, _, _ in moves[:place]):
                moves[place] = register, self.compute(f"mov.{register_type(type)}", type, source), type
        for register, source, type in moves:
            self.emit(f"mov.{register_type(type)} {register}, {source};")
