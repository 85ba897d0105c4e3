"""The dialects and levels of `lanewise fuzz`, its source files, and its packs."""

import json
import subprocess

import pytest

from lanewise.backends.compilers import cuda_toolkit
from lanewise.build.batches import join
from lanewise.build.choice import choose
from lanewise.build.options import DeviceOptions
from lanewise.execute.discovery import select_target
from lanewise.kernels.fuzz.batch import MERGED, Member, MergedKernel
from lanewise.kernels.fuzz.generate import Flavour, generate
from lanewise.kernels.fuzz.kernel import ProgramKernel
from lanewise.model.errors import Unavailable

PTX = ("--dialect=ptx", "--target=sm_90")


@pytest.fixture
def ptxas(lacking):
    try:
        return cuda_toolkit.find("ptxas", None)
    except Unavailable as problem:
        lacking(problem.cause)


def test_emitted_ptx_assembles_as_it_is_and_spares_other_files(project, ptxas):
    project.write("src/notes.ptx", "mine")
    options = (*PTX, "--emit=src", "--first=254", "--programs=4")
    run = project.run(*options, command="fuzz")
    assert run.code == 0, run.output
    assert list(run.cases)[1:3] == ["program[seed=0-number=255]", "program[seed=0-number=256-level=O0]"]
    files = sorted((project.folder / "src").glob("ptx32_*.ptx"))
    assert ["-Xptxas=-O0" in file.read_text() for file in files] == [False, False, True, True]
    for file in files:
        subprocess.run([ptxas, "-arch=sm_90", file, "-o", project.folder / "out.cubin"], check=True)
    files[1].write_text("edited")
    again = project.run(*options, "--overwrite", command="fuzz")
    assert (again.code, "was not written by the fuzzer" in again.output) == (2, True)
    assert (files[1].read_text(), (project.folder / "src/notes.ptx").read_text()) == ("edited", "mine")


def test_an_emitted_file_names_the_user_s_options_too(project, ptxas):
    assert project.run(*PTX, "--emit=src", "--programs=1", "--compiler-option=-Xptxas=-O1", command="fuzz").code == 0
    (file,) = (project.folder / "src").iterdir()
    assert file.read_text().splitlines()[1] == "// for cuda/sm_90, with -Xptxas=-O1"


def test_ptx_that_is_packed_for_the_driver_is_not_said_to_compile(project):
    run = project.run(*PTX, "--assembler=driver", "--programs=1", command="fuzz")
    assert (run.code, "No kernel was assembled" in run.output, "kernels compile" in run.output) == (0, True, False)


@pytest.mark.parametrize("more", [[], ["--basic", "--level=default"]])
def test_a_rerun_command_with_no_level_is_told_that_its_program_may_have_changed(project, host, more):
    run = project.run("--device=host:32", "--seed=0", "--first=7", "--programs=1", *more, command="fuzz")
    assert (run.code, "add --basic --level=default" in run.output) == (0, not more), run.output


def test_merged_kernels_assemble(ptxas, tmp_path):
    setup = DeviceOptions(choose(None, None, None, tmp_path, "ptx"), cache_bytes=0)
    (target,) = select_target("sm_90", setup).connected
    members = [Member(ProgramKernel(generate(Flavour("ptx", 32), str(seed)), "ptx"), "") for seed in range(64)]
    kernels = [MergedKernel(members[start : start + MERGED]) for start in range(0, 64, MERGED)]
    try:
        assert target.builder.build_unit(join([each._source(target.capabilities, "sm_90") for each in kernels])).content
    finally:
        target.close()


def test_a_pack_says_which_programs_it_holds(project, host):
    options = ("--target=host:32", "--dialect=hip", "--level=O0", "--programs=2", "--emit=src", "--out=pack")
    assert project.lanewise("fuzz", *options).code == 0
    assert sorted(each.name for each in (project.folder / "src").iterdir()) == [f"hip32_0_000000{n}.hip" for n in "01"]
    run = project.run("--prebuilt=pack", command="fuzz")
    assert run.code == 0, run.output
    assert [case["id"] for case in run.cases.values()] == [
        f"fuzz/hip32::program[seed=0-number={n}-level=O0]" for n in "01"
    ]
    assert project.run("--prebuilt=pack", "--dialect=cuda", command="fuzz").code == 4


def test_a_pack_whose_results_name_no_mix_holds_the_basic_programs(project, host):
    assert project.lanewise("fuzz", "--target=host:32", "--basic", "--programs=6", "--out=pack").code == 0
    header, *rest = project.results("pack")
    header["selection"] = {key: header["selection"][key] for key in ("first", "programs", "seconds")}
    project.write("pack/results.jsonl", "".join(json.dumps(line) + "\n" for line in (header, *rest)))
    run = project.run("--prebuilt=pack", command="fuzz")
    assert (run.code, len(run.cases)) == (0, 6), run.output


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--dialect=ptx", "--target=host:32"], 6, "use --dialect cuda or hip"),
        (["--dialect=ptx", "--device=host:32", "--emit=src"], 6, "--target sm_90 builds PTX with no GPU"),
        (["--dialect=cuda", "--device=host:64"], 6, "use --dialect hip"),
        ([*PTX, "--assembler=driver", "--level=0"], 6, "the driver's assembler has no level O0"),
        (["--level=fast"], 4, "optimisation level"),
        (["--level=O1", "--compiler-option=-Xptxas=-O2"], 4, "would override it"),
    ],
)
def test_what_a_device_cannot_do_is_named(project, host, options, code, message):
    run = project.run(*options, "--programs=1", command="fuzz")
    assert (run.code, message in run.output) == (code, True), run.output
