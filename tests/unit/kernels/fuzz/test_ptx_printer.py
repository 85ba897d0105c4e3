"""The PTX that the printer adds around the table's instructions, run line by line with no GPU.

The little machine here knows only what the printer emits itself, and a few plain instructions. It stops at a register
or a byte that nothing has written, and at a misaligned address.
"""

import operator
import re
from dataclasses import replace

import numpy as np
import pytest

from lanewise.kernels.fuzz.constructs import ARRAYS, BLOCKS, EXITS, STORES
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel, inputs_of, parameters_of
from lanewise.kernels.fuzz.policies import ptx
from lanewise.kernels.fuzz.policies.random_stream import RandomStream
from lanewise.kernels.fuzz.policies.structured import Writer
from lanewise.kernels.fuzz.policies.style import draw_constructs
from lanewise.kernels.fuzz.program import THREADS
from lanewise.kernels.fuzz.ptx_kernel import as_asm, as_entry, module_header
from lanewise.kernels.fuzz.text import as_text, parse
from lanewise.kernels.operations import OPERATIONS
from lanewise.support.registry import static_target

MEANINGS = {name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne", "lt", "le", "gt", "ge")}
MEANINGS |= {"and": operator.and_, "or": operator.or_, "shl": operator.lshift, "mad": lambda a, b, c: a * b + c}
MEANINGS |= dict.fromkeys(("mov", "cvt", "cvta"), operator.pos) | {"selp": lambda a, b, p: a if p else b}


def width(type):
    return 1 if type == "pred" else int(type[1:])


def as_type(number, type):
    least = -(1 << width(type) - 1) if type[0] == "s" else 0
    return (number - least) % (1 << width(type)) + least


def as_bytes(number, type):
    return (number % (1 << width(type))).to_bytes(width(type) // 8, "little")


class Machine:
    """One group. All spaces share one range of addresses, of which each thread has its own .local and .param."""

    def __init__(self, text):
        self.memory, self.symbols, self.functions = {}, {}, {}
        for head, body in re.findall(r"(?ms)^(\.(?:func|visible).*?)\n\{\n(.*?)\n\}$", text):
            lines = re.findall(r"\w+:|[.@\w][^;]*(?=;)", body)
            self.functions[re.findall(r"(\w+)\(", head)[0]] = [self.decoded(line) for line in lines]

    def decoded(self, line):
        if line[0] == "." and "=" in line:
            type, name, elements = re.search(r"\.(\w+) (\w+)\[\d+\] = \{(.*)\}", line).groups()
            self.place(name, b"".join(as_bytes(int(each, 0), type) for each in elements.split(",")))
        if line[0] == "." or line[-1] == ":":
            return line
        guard, opcode, operands = re.fullmatch(r"(?:@(\S+) )?(\S+) ?(.*)", line).groups()
        return guard, opcode.split("."), re.findall(r"[^\s,{}()]+", operands)

    def address(self, symbol):
        return self.symbols.setdefault(symbol, (len(self.symbols) + 1) << 16)

    def place(self, symbol, content):
        self.memory |= dict(enumerate(content, self.address(symbol)))
        return self.address(symbol)

    def run(self):
        own = [{"%tid.x": thread, "%ntid.x": THREADS, "%ctaid.x": 0} for thread in range(THREADS)]
        threads = [self.thread("k", registers, {}) for registers in own]
        while barriers := {next(thread, None) for thread in threads} - {None}:
            assert len(barriers) == 1

    def thread(self, function, registers, private):
        """Yields at each barrier."""

        def read(word):
            if word[0] in "-0123456789":
                return int(word, 0)
            return registers[word] if word in registers else self.symbols[word]

        lines, at = self.functions[function], -1
        while True:
            if isinstance(line := lines[at := at + 1], str):
                if line.startswith((".local", ".shared", ".param")):
                    self.address(re.search(r"(\w+)\[", line)[1])
                continue
            guard, (name, *modifiers), words = line
            if guard and bool(read(guard.lstrip("!"))) == guard.startswith("!"):
                continue
            if name == "ret":
                return
            if name == "bar":
                yield at
            elif name == "bra":
                at = lines.index(f"{words[0]}:")
            elif name == "call":
                # A new frame, since the callee's own calls have .params of the same names.
                outer = {"func_retval0": words[0], f"{words[1]}_param_0": words[2]}
                inner = {symbol: self.address(symbol) for symbol in outer}
                given, returned = (self.symbols[words[place]] for place in (2, 0))
                frame = {
                    inner[f"{words[1]}_param_0"] + n: private[given + n] for n in range(64) if given + n in private
                }
                yield from self.thread(words[1], {}, frame)
                private |= {returned + n: frame.get(inner["func_retval0"] + n) for n in range(64)}
            elif name in ("ld", "st"):
                self.access(name, modifiers, words, read, registers, private)
            else:
                type = modifiers[-1]
                operands = [as_type(read(word), type) for word in words[1:]]
                if "wide" in modifiers:
                    operands[2:], type = [read(word) for word in words[3:]], "u64"
                result = MEANINGS[modifiers[0] if name == "setp" else name](*operands)
                registers[words[0]] = as_type(int(result), modifiers[0] if name == "cvt" else type)

    def access(self, name, modifiers, words, read, registers, private):
        type, size = modifiers[-1], width(modifiers[-1]) // 8
        place, values = (words[-1], words[:-1]) if name == "ld" else (words[0], words[1:])
        address = sum(map(read, place.strip("[]").split("+")))
        assert address % (size * len(values)) == 0
        memory = private if modifiers[0] in ("local", "param") and not place.startswith("[p_") else self.memory
        for start, word in zip(range(address, address + 64, size), values, strict=False):
            if name == "st":
                memory.update(enumerate(as_bytes(read(word), type), start))
            else:
                registers[word] = as_type(int.from_bytes([memory[start + n] for n in range(size)], "little"), type)


def executed(program, inputs, outputs):
    machine = Machine(as_entry(program, "k"))
    for name, content in (inputs | dict.fromkeys(program.outputs, np.empty(0))).items():
        machine.place(f"p_{name}", as_bytes(machine.place(f"array {name}", content.tobytes()), "u64"))
    for name, value in parameters_of(program).items():
        machine.place(f"p_{name}", value.tobytes())
    machine.run()
    starts = [machine.address(f"array {name}") for name in program.outputs]
    return [
        bytes(machine.memory[start + n] for n in range(each.nbytes))
        for start, each in zip(starts, outputs, strict=True)
    ]


def plain_program(seed):
    """With much control flow and memory, and only instructions that the machine knows."""
    rng = RandomStream(seed)
    style = ptx.draw_style(rng)
    signed, unsigned = style.types
    families = [[OPERATIONS[f"ptx.{name}"]] for name in (f"add.{signed}", f"sub.{unsigned}", f"xor.b{signed.bits}")]
    constructs = draw_constructs(rng, control=True, arrays=True)
    style = replace(style, families=families, constructs=constructs, built_in=("thread", "group"))
    return Writer(rng, style).program(14, 32, only_ptx=True)


def test_control_flow_and_memory_do_what_the_interpreter_says():
    families = set()
    for seed in map(str, range(100)):
        program = plain_program(seed)
        inputs = inputs_of(program, seed, 1)
        expected = interpret(program, inputs, 1)
        assert executed(program, inputs, expected) == [each.tobytes() for each in expected], as_text(program)
        families |= {each.operation.family for each in program.statements}
    assert families >= {*BLOCKS, *EXITS, *ARRAYS, *STORES} - {"if"}


def test_a_loop_can_swap_its_values():
    program = parse("ptx\nin\nv = for.s32_s32 thread 1 2\nyield v_1 v\nw = if.u8 v 2\nyield -1\nyield v_1\nout v v_1 w")
    first, second, third = executed(program, {}, interpret(program, {}, 1))
    assert [np.frombuffer(each, np.int32)[:3].tolist() for each in (first, second)] == [[1, 2, 1], [2, 1, 2]]
    assert list(third[:2]) == [255, 1]


def test_an_input_meets_its_instruction_with_nothing_between():
    text = as_entry(parse("in x:s16\nparameters n:u16=7\nv = ptx.max.s16 x n\nw = ptx.add.s16 v -3\nout w"), "k")
    assert "max.s16 r_v, r_x, r_n;\n  add.s16 r_w, r_v, -3;" in text
    assert "cvt." not in text


def test_the_asm_block_has_the_same_instructions():
    program = parse("in x:u32\nv = ptx.add.u32 x %laneid\nout v")
    assert r'"  mov.u32 r_6, %%laneid;\n"' in as_asm(program, "k")
    assert r'"  add.u32 r_v, r_x, r_6;\n"' in as_asm(program, "k")


@pytest.mark.parametrize(("target", "version"), [("sm_90", "8.2"), ("sm_120", "8.7"), ("sm_121", "8.8")])
def test_a_module_asks_for_no_later_version_than_it_needs(target, version):
    assert module_header(static_target(target)[1], target).startswith(f".version {version}\n.target {target}\n")


def test_only_nvidia_targets_take_a_ptx_program():
    kernel, nvidia = ProgramKernel(generate(Flavour("ptx", 32), "1")), static_target("sm_90")[1]
    assert kernel._unmet_by(nvidia) is None
    assert kernel._unmet_by(replace(nvidia, backend="host")) == "needs back end cuda"
