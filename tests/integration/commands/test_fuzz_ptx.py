"""A PTX campaign, in this process, on a stand-in for the GPU that interprets each program with faults planted in it."""

import json
import pkgutil
import shlex
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from lanewise.build.compilers import CompilerPool
from lanewise.commands import main
from lanewise.commands.fuzzing import campaign, worker
from lanewise.execute import session
from lanewise.kernels.fuzz import known
from lanewise.kernels.fuzz.batch import MergedKernel
from lanewise.kernels.fuzz.interpreter import interpret
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.kernels.fuzz.program import GROUPS, THREADS, passed_as
from lanewise.kernels.fuzz.text import parse
from lanewise.model.artifact import Artifact
from lanewise.model.errors import Failure, Kind
from lanewise.support.registry import static_target

COMMON, RARE = "ptx.popc.b32", "ptx.brev.b32"
BUG = f"""
[[bug]]
name = "counted"
summary = "popc is off by one"
stage = "assembler"
compiler = "ptxas>=1,<99"
target = "cuda/*"
patterns = "{COMMON}"
example = [{{program = "in x:u32\\na = {COMMON} x\\nout a"}}]
"""


def program_for(flavour, seed, released):
    """Each fifth has COMMON, number 61 has RARE, and number 60 has both."""
    number = int(seed.split()[1])
    first, second = COMMON if number % 5 == 0 else "ptx.not.b32", RARE if number in (60, 61) else "ptx.clz.b32"
    return parse(f"""
        in x:u32 p:pred y:u16
        parameters n:u32={number}
        a = ptx.xor.b32 x n
        b = {first} a
        c = ptx.selp.b16 y {number} p
        d = {second} x
        e = ptx.sub.u32 b y
        out c d e
    """)


@dataclass
class StandIn:
    """In the place of the driver's process."""

    wrong: tuple = ()  # the operations that are off by one
    right_at: tuple = ("-Xptxas=-O0",)
    crashes: str = ""  # an operation
    only_merged: bool = False
    kernels: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)  # by module
    launches: int = 0
    running = True

    def start(self):
        return static_target("sm_90")[1]

    def printed(self):
        return ""

    stop = kill_nowait = printed

    def call(self, method, module, launch, *_, memory=None, **how):
        if method == "load" or launch.entry not in self.kernels:
            return memory
        self.launches += 1
        kernel, memory = self.kernels[launch.entry], bytearray(memory)
        places = [each for each in launch.arguments if isinstance(each, int)]
        merged = isinstance(kernel, MergedKernel)
        faulty = (self.options[module] or ("",))[-1] not in self.right_at and (merged or not self.only_merged)

        def view(dtype, buffer):
            """A merged kernel's arrays follow each other in two buffers."""
            array = np.frombuffer(memory, dtype, GROUPS * THREADS, places[buffer] if merged else places.pop(0))
            if merged:
                places[buffer] += array.nbytes
            return array

        for program in [each.kernel.program for each in kernel.members] if merged else [kernel.program]:
            if faulty and any(each.operation.name == self.crashes for each in program.statements):
                raise Failure(Kind.CRASH, "an illegal instruction")
            inputs = {name: view(passed_as(type).dtype, 0).astype(type.dtype) for name, type in program.inputs}
            body = tuple(map(self.planted, program.body)) if faulty else program.body
            for output in interpret(replace(program, body=body), inputs, GROUPS):
                view(output.dtype, 1)[:] = output
        return memory

    def planted(self, statement):
        right = statement.operation
        wrong = replace(right, meaning=lambda a: right.meaning(a) + np.uint32(1))
        return replace(statement, operation=wrong) if right.name in self.wrong else statement


class InThisProcess:
    """In the place of a worker's process."""

    def call(self, method, *arguments, **how):
        if method != "open":
            return getattr(self.worker, method)(*arguments)
        self.worker = pkgutil.resolve_name(arguments[0])(*arguments[1:])
        return self.worker.describe()

    def kill(self):
        pass

    def close(self):
        self.worker._on.close()


@pytest.fixture
def gpu(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setattr(session, "Service", lambda *_, **how: stand_in)
    monkeypatch.setattr(campaign, "Subprocess", InThisProcess)
    monkeypatch.setattr(worker, "generate", program_for)

    def compile(pool, name, unit, wait):
        stand_in.options[name] = unit.options
        return Artifact(b"cubin")

    def noting(source):
        return lambda kernel, *rest: source(stand_in.kernels.setdefault(kernel.name, kernel), *rest)

    monkeypatch.setattr(CompilerPool, "compile", compile)
    for kind in (ProgramKernel, MergedKernel):
        monkeypatch.setattr(kind, "_source", noting(kind._source))
    return stand_in


@dataclass
class Run:
    code: int
    output: str
    cases: list
    groups: list

    def numbers(self, status):
        return [number for number, case in enumerate(self.cases) if case["status"] == status]


@pytest.fixture
def fuzz(gpu, tmp_path, capsys, monkeypatch, lacking):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*options):
        options = options if "--dialect=ptx" in options else ("--dialect=ptx", "--programs=64", *options)
        code = main(["fuzz", "--device=cuda", "-n1", "--out=out", "--overwrite", *options])
        output, errors = capsys.readouterr()
        if code == 6 and "not installed" in errors:
            lacking(errors)
        _, *cases, _ = map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines())
        index = tmp_path / "out/findings/index.json"
        return Run(code, output, cases, json.loads(index.read_text())["groups"] if index.exists() else [])

    return run


@pytest.fixture
def common_is_known(tmp_path, monkeypatch):
    (path := tmp_path / "known.toml").write_text(BUG)
    for module in ("worker", "investigation", "groups"):
        monkeypatch.setattr(f"lanewise.commands.fuzzing.{module}.known_bugs", lambda: known.known_bugs(path))


def test_right_programs_share_their_launches_and_each_has_its_line(gpu, fuzz):
    run = fuzz()
    assert (run.code, gpu.launches, run.numbers("pass")) == (0, 8, list(range(64)))
    assert {(case["execution"], case["compared"]) for case in run.cases} == {("native", 3 * GROUPS * THREADS)}


def test_a_common_bug_leaves_the_budget_to_a_rare_one(gpu, fuzz):
    gpu.wrong = (COMMON, RARE)
    run = fuzz("--triage=4")
    assert (run.code, run.numbers("fail")) == (1, [*range(0, 64, 5), 61])
    assert [(each["group"], each["count"], each["reduced"]) for each in run.groups] == [("popc", 12, 2), ("brev", 2, 2)]
    assert run.cases[60]["finding"] == "findings/test_brev.py"  # which the common bug does not explain whole
    assert run.cases[55]["finding"] == "findings/test_popc.py"


def test_a_finding_has_its_instructions_and_one_wrong_lane(gpu, fuzz, tmp_path):
    gpu.wrong = (RARE,)
    run = fuzz("--level=1")
    (group,) = run.groups
    assert group["ptx"].splitlines() == ["ld.global.u32 x, [x];", "brev.b32 d, x;", "st.global.u32 [d], d;"]
    example = group["example"]
    right = int(f"{int(example['inputs']['x'], 16):032b}"[::-1], 2)
    assert (int(example["right"], 16), int(example["wrong"], 16)) == (right, (right + 1) % 2**32)
    assert (group["level"], group["stage"], group["known"]) == ("O1", "assembler", None)
    for text in ("brev.b32 d, x;", f"must be {example['right']}", group["sections"][0], "level: O1"):
        assert text in run.output
    assert 'level=("default", "O1", "off")' in (tmp_path / "out" / group["test"]).read_text()
    assert list((tmp_path / "out" / group["replay"]).glob("*.ptx"))
    (again,) = fuzz(*shlex.split(group["rerun"])[2:], "--triage=0").cases
    assert (again["id"], again["status"]) == ("fuzz/ptx32::program[seed=0-number=60-level=O1]", "fail")
    assert not (tmp_path / "out/findings").exists()


@pytest.mark.parametrize(
    ("right_at", "level", "verdict"),
    [
        ((), "default", "not settled"),
        (("",), "O0", "a compiler bug in the assembler: wrong at O0, but right at the level default"),
    ],
)
def test_to_be_wrong_at_o0_is_a_compiler_s_bug_only_if_another_level_is_right(gpu, fuzz, right_at, level, verdict):
    gpu.wrong, gpu.right_at = (RARE,), right_at
    (group,) = fuzz(f"--level={level}").groups
    assert group["verdict"].startswith(verdict)


def test_a_crash_of_a_shared_launch_is_pinned_to_its_programs(gpu, fuzz):
    gpu.crashes = RARE
    run = fuzz()
    assert run.numbers("fail") == [60, 61]
    assert [each["group"] for each in run.groups] == ["brev_crash"]


@pytest.mark.parametrize(("fault", "failed"), [({"wrong": (RARE,)}, [60, 61]), ({"crashes": RARE}, [56])])
def test_a_failure_that_needs_the_shared_kernel_is_not_lost(gpu, fuzz, fault, failed):
    vars(gpu).update(fault, only_merged=True)
    run = fuzz()
    assert (run.code, run.numbers("fail")) == (1, failed)
    case = run.cases[failed[0]]
    assert (case["triage"]["built_alone"], "replay" in case) == ("passes", True)
    assert fuzz(*shlex.split(case["rerun"])[2:]).numbers("fail") == [number - 56 for number in failed]


@pytest.mark.usefixtures("common_is_known")
def test_what_is_new_comes_first_and_a_known_bug_still_fails(gpu, fuzz):
    gpu.wrong = (COMMON, RARE)
    run = fuzz()
    assert [each["known"] for each in run.groups] == [None, "counted"]
    assert run.output.index("new finding, in 2 ") < run.output.index("12  counted: popc is off by one")
    assert (run.cases[0]["status"], run.cases[0]["likely_cause"]) == ("fail", "popc is off by one")


@pytest.mark.usefixtures("common_is_known")
def test_skip_known_is_green_until_something_new_breaks(gpu, fuzz):
    gpu.wrong = (COMMON,)
    run = fuzz("--skip-known")
    assert (run.code, run.numbers("skip")) == (0, list(range(0, 64, 5)))
    assert "13 programs were left out" in run.output
    gpu.wrong = (COMMON, RARE)
    assert fuzz("--skip-known").numbers("fail") == [61]
