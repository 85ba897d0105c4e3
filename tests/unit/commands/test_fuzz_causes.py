"""How the fuzzer groups reduced programs, and which level it gives to each number."""

from collections import Counter

import pytest

from lanewise.commands.fuzzing.causes import cause_of, pattern_of
from lanewise.commands.fuzzing.duplicates import Duplicates
from lanewise.commands.fuzzing.schedule import Schedule, named_levels
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.known_pattern import Flow, Pattern
from lanewise.kernels.fuzz.text import parse
from lanewise.support.registry import static_target


def cause(*statements):
    lines = [f"{name} = ptx.{statement}" for name, statement in zip("abcd", statements, strict=False)]
    return cause_of(parse("\n".join(["in x:u32 y:u32", *lines, f"out {lines[-1][0]}"])))


def test_widths_copies_and_kinds_of_operand_do_not_part_a_group():
    assert cause("add.u32 x 2", "add.sat.s32 a 3") == cause("add.s16 x y", "mov.b32 a", "add.sat.s32 y b")
    assert cause("add.u32 20 21", "shl.b32 x a") == cause("shl.b64 x y") == "shl"


def test_modifiers_order_and_folding_part_groups():
    causes = [
        cause("add.u32 x 2", "add.sat.s32 a 3"),
        cause("add.sat.s32 x 2", "add.u32 a 3"),
        cause("add.u32 x 2", "add.u32 a 3"),
        cause("add.sat.s32 x 2"),
        cause("add.sat.s32 1 2"),
    ]
    assert len(set(causes)) == len(causes)


def test_a_pattern_says_what_lies_in_a_loop():
    program = parse("in n:u32\na = for.s32 n 0\nb = ptx.abs.s32 1\nyield b\nout a")
    assert pattern_of(program) == "a = for.s32 constant|folded; b = ptx.abs.s32 constant|folded in:a"


@pytest.mark.parametrize("dialect", ["ptx", "cuda"])
def test_any_program_has_a_name_and_is_suspected_by_its_own_pattern(dialect):
    suspected = 0
    for seed in range(300):
        program = generate(Flavour(dialect, 32), str(seed), 4)
        assert cause_of(program).isidentifier()
        if text := pattern_of(program):
            assert Pattern(text).is_in(Flow(program))
            (duplicates := Duplicates()).learn([("group", text)])
            suspected += bool(duplicates.suspicions(program))
    assert suspected > 100


@pytest.mark.parametrize(("target", "others"), [("sm_90", "012"), ("gfx942", "012"), ("host:32", "023")])
def test_every_flavour_meets_every_level_and_mostly_the_default(target, others):
    schedule = Schedule.of(target, static_target(target)[1], None, ())
    for flavour in schedule.flavours:
        levels = Counter(schedule.level(number) for number in range(512) if schedule.flavour(number) == flavour)
        assert levels.keys() == {"default", *(f"O{digit}" for digit in others)}
        assert levels["default"] > levels.total() / 2


def test_levels_are_taken_as_people_write_them():
    assert named_levels(["-O0,3", "Default", "off"], ()) == ("O0", "O3", "default")
    assert named_levels([], ["-DNO_O2"]) == ()
    assert named_levels([], ["-Xptxas=-O1"]) == ("default",)
