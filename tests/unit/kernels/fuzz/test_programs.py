"""The fuzzer's programs: their operations, form, text and reduction."""

from dataclasses import replace

import numpy as np
import pytest

from lanewise.kernels import sweeps
from lanewise.kernels.fuzz.generate import STATEMENTS, Flavour, generate
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.program import THREADS
from lanewise.kernels.fuzz.reduce import reduced
from lanewise.kernels.fuzz.text import as_text, parse
from lanewise.kernels.fuzz.validate import faults
from lanewise.kernels.fuzz.values import edges, values
from lanewise.kernels.operations import OPERATIONS
from lanewise.kernels.types import S16, S32
from lanewise.model.errors import UsageError

FLAVOURS = [Flavour("cuda", 32), Flavour("hip", 64), Flavour("opencl", 16)]


@pytest.fixture(scope="module", params=FLAVOURS, ids=str)
def programs(request):
    return request.param, [generate(request.param, str(number), released=True) for number in range(1500)]


def test_programs_are_well_formed_and_survive_as_text(programs):
    flavour, made = programs
    for program in made:
        assert list(faults(program)) == []
        assert len(program.statements) == STATEMENTS
        assert flavour.dialect in program.dialects
        assert parse(as_text(program)) == program


def test_programs_reach_every_family_of_operation(programs):
    flavour, made = programs
    families = {each.family for each in OPERATIONS.values() if flavour.dialect in each.spellings} | {"if", "for"}
    assert {statement.operation.family for program in made for statement in program.statements} == families


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("vadd.u16x2 0xffff0001 0x00030005", 0x00020006),
        ("vadd_sat.s8x4 0x7f807f80 0x01ffff01", 0x7F807E81),
        ("vlt.s16x2 0xffff0001 0", 0xFFFF0000),
        ("div.s32 -7 2", -3),
        ("rem.s64 -7 2", -1),
        ("div.s32 -0x80000000 -1", -(2**31)),
        ("mul_hi.u64 -1 -1", 2**64 - 2),
        ("mul_hi.u32 -1 -1", 2**32 - 2),
        ("mul24.s32 0x00800000 2", -(2**24)),
        ("shr.s8 -128 9", -64),
        ("rotate.u16 0x8001 17", 3),
        ("clz.s16 1", 15),
        ("ctz.u64 0", 64),
        ("reverse.u8 1", 128),
        ("permute.u32 0x33221100 0x77665544 0x0f24", 0x00772244),
        ("funnel_rc.u32 1 2 99", 2),
        ("dp2a_hi.s32 0x0001ffff 0x02030000 2", 0),
        ("fma.f32 16777215.0 16777215.0 -281474943156224.0", 0x3F800000),
        ("fdiv.f64 0.0 0.0", 1),
        ("to_int.f32.u8 256.0", 0),
        ("to_int_sat.f64.s8 -2.5", -2),
        ("narrow.f32 65520.0", 0x7C00),
        ("ballot.s32 thread 3", 7),
        ("tally.u32 2 0", 2 * THREADS),
    ],
)
def test_what_an_operation_means(statement, expected):
    (output,) = interpret(parse(f"size 32\nin\nv = {statement}\nout v"), {}, 1)
    assert output[0] == expected


def test_a_collective_in_a_branch_sees_only_the_lanes_that_take_it():
    text = "size 8\nin\nv = if.u64 thread 3\nw = ballot.s32 0 1\nyield w\nu = reduce.add.u32 1\nyield u\nout v"
    (output,) = interpret(parse(text), {}, 1)
    assert output[:10].tolist() == [7, 7, 7, 5, 5, 5, 5, 5, 8, 8]


def test_a_loop_turns_as_often_as_each_thread_says():
    (output,) = interpret(parse("in\nv = for.s32 thread 1\nw = mad.s32 v 10 v_turn\nyield w\nout v"), {}, 1)
    assert output[[0, 1, 2, 3, 8]].tolist() == [1, 10, 101, 1012, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("in x:s32\nv = neg.s32 y\nout v", "y is not defined"),
        ("in x:s32\nv = ngg.s32 x\nout v", "did you mean 'neg.s32'"),
        ("in x:f32\nv = neg.s32 x\nout v", "cannot stand for a s32"),
        ("in x:s32\nv = add.s32 x\nout v", "takes 2 operands"),
        ("in x:s32\nv = neg.s32 x", "ends early"),
        ("in x:s32\nv = any.s32 x 1\nout v", "needs a fitting sub-group size"),
        ("size 32\nin x:s32\nv = if.s32 x 0\nw = barrier.s32 x\nyield w\nyield x\nout v", "not every thread"),
        ("size 32\nin x:s32\nv = for.s32 x 0\nw = any.s32 x v\nyield w\nout v", "not every thread"),
        ("in x:s32\nv = if.s32 x 0\nw = neg.s32 x\nyield w\nyield w\nout v", "w is not defined"),
    ],
)
def test_an_ill_formed_program_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        parse(text)


def negates_into_min(program):
    negated = {each.name for each in program.statements if each.operation.family == "neg"}
    return any(each.operation.family == "min" and negated.intersection(each.operands) for each in program.statements)


def test_reduction_leaves_just_what_the_bug_needs(programs):
    failing = list(filter(negates_into_min, programs[1]))
    assert len(failing) >= 5

    def first_failing(candidates):
        assert not any(fault for candidate in candidates for fault in faults(candidate))
        return next(filter(negates_into_min, candidates), None)

    for program in failing[:15]:
        assert [each.operation.family for each in reduced(program, first_failing).statements] == ["neg", "min"]


def test_reduction_frees_a_statement_from_its_loop_and_branch():
    program = parse(
        "in x:s8\nv = for.s32 x 1\nw = if.s32 v x\nn = neg.s32 v\nm = min.s32 n 3\nyield m\nyield 0\nyield w\nout v"
    )
    smallest = reduced(program, lambda candidates: next(filter(negates_into_min, candidates), None))
    assert as_text(replace(smallest, inputs=())) == "in\nn = neg.s32 v\nm = min.s32 n y1\nout m"


def test_inputs_are_half_edges_and_depend_on_their_name():
    drawn = values("seed", "x", S32, 4096)
    assert 0.45 < np.isin(drawn, edges(S32)).mean() < 0.6
    assert not np.array_equal(drawn, values("seed", "y", S32, 4096))


def test_sweeps_exhaust_bytes_and_halves():
    rng = np.random.default_rng(0)
    a, b = (column[:, None].view(np.uint8) for column in sweeps.exhausting(rng, OPERATIONS["vmin.s8x4"]).values())
    assert [len(np.unique(a[:, place].astype(int) << 8 | b[:, place])) for place in range(4)] == [65536] * 4
    a, b = sweeps.exhausting(rng, OPERATIONS["div.s16"]).values()
    assert len(np.unique(a)) == len(np.unique(b)) == 65536
    assert {(x, y) for x in edges(S16) for y in edges(S16)} <= set(zip(a, b, strict=True))
