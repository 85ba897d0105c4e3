"""Batches and the cache, seen through what a stand-in compiler is asked to do."""

import pytest

VOTES = ("warp/test_vote.py", "--device", "standin", "--triage", "0")  # triage would compile too


@pytest.fixture
def compiled(project):
    project.install_stand_in()

    def since_last_asked():
        log = project.folder / "compiled.log"
        modules = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(modules)

    return since_last_asked


def test_kernels_are_batched_and_then_cached_for_that_compiler(project, compiled):
    project.run(*VOTES)
    first = compiled()
    assert [len(module.split()) - 1 for module in first] in ([6, 12], [12, 6])  # smoke, and the rest of standard
    project.run(*VOTES)
    assert compiled() == []
    project.environment["STANDIN_VERSION"] = "2.0"
    project.run(*VOTES)
    assert compiled() == first


@pytest.mark.parametrize(
    "narrowed",
    [
        [*VOTES, "-k", "sparse and any"],
        [*VOTES, "--tier", "smoke"],
        ["warp/test_vote.py::test_vote[op=all-size=32-lanes=match12]", *VOTES[1:]],
    ],
)
def test_a_batch_is_the_same_whatever_is_selected(project, compiled, narrowed):
    project.run(*narrowed)
    (wanted,) = compiled()
    project.run(*VOTES)
    (other,) = compiled()
    assert len(set(f"{wanted} {other}".split())) == 1 + 18


def test_workers_compile_nothing_twice(project, compiled):
    run = project.run(*VOTES, "-n", "2")
    assert len(compiled()) == 2
    assert len(run.cases) == 90
    assert run.complete


def test_a_corrupt_entry_is_rebuilt(project, compiled):
    project.run(*VOTES)
    first = compiled()
    for entry in (project.folder / "cache").glob("*/modules/*"):
        entry.write_bytes(entry.read_bytes()[:-1])
    project.run(*VOTES)
    assert compiled() == first


@pytest.mark.parametrize("how", ["STANDIN_REJECT", "STANDIN_CRASH_ON"])
def test_a_kernel_that_breaks_its_batch_fails_alone(project, compiled, how):
    project.environment[how] = "/ 12;"
    run = project.run(*VOTES, "-k", "32")
    not_built = {name for name, case in run.cases.items() if case["kind"] == "compile"}
    assert not_built == {f"test_vote[op={op}-size=32-lanes=match12]" for op in ("ballot", "any", "all")}
    assert sum(case["kind"] == "unwritten" for case in run.cases.values()) == 15  # the stand-in launches nothing


def test_an_unwritable_cache_only_warns(project, compiled):
    project.environment["LANEWISE_CACHE"] = str(project.folder / project.write("a_file", ""))
    run = project.run(*VOTES, "--tier", "smoke")
    assert "builds are not cached" in run.output
    assert {case.get("kind") for case in run.cases.values()} == {None, "unwritten"}
