"""What a run does with cores to spare: it starts compilers early, and busy-waits around a GPU's launches."""

import os
import time

import pytest

from lanewise.model.errors import Failure, Kind
from lanewise.process.subprocess import Subprocess

ONE_LAUNCH = """
    from lanewise import Kernel
    def test_launch(device): device.launch(Kernel("k", cuda='extern "C" __global__ void k() {}'), threads=1)
    """
# Each process that loads the stand-in's compiler takes a number, and under LATER=release is a release of its own.
NUMBERED = """
    import itertools, os, standin
    class Stage(standin.Stage):
        def __init__(self, options):
            super().__init__(options)
            for number in itertools.count():
                try:
                    os.mkdir(f"compiler{number}")
                    break
                except FileExistsError:
                    pass
            if number and os.environ.get("LATER") == "release":
                self.version = f"1.{number}"
        def compile(self, unit):
            standin.log("releases.log", self.version)
            return super().compile(unit)
    """


@pytest.fixture
def worker():
    made = Subprocess()
    yield made
    made.close()


@pytest.fixture
def numbered(project):
    project.install_stand_in()
    project.write("site/numbered.py", NUMBERED)
    stand_in = project.folder / "site/standin.py"
    stand_in.write_text(stand_in.read_text().replace('"standin:Stage"', '"numbered:Stage"'))
    return project


@pytest.mark.parametrize(("cores", "compilers"), [(1, 1), (2, 1), (6, 3), (64, 8)])
def test_compilers_start_early_on_half_of_the_cores(numbered, cores, compilers):
    numbered.pretend_cores(cores)
    run = numbered.run(numbered.write("test_a.py", ONE_LAUNCH), "--device", "standin")
    assert (run.code, len(list(numbered.folder.glob("compiler*")))) == (0, compilers), run.output


def test_workers_on_several_gpus_do_not_each_count_on_all_the_cores(numbered):
    numbered.pretend_cores(12)
    numbered.environment["STANDIN_ARCH"] = "sm_90 sm_90 sm_90"
    run = numbered.run(numbered.write("test_a.py", ONE_LAUNCH), "--device", "standin", "-n3", "--workers-per-gpu=1")
    assert (run.code, len(list(numbered.folder.glob("compiler*")))) == (0, 6), run.output


def test_a_spare_that_loaded_another_release_compiles_nothing(numbered):
    numbered.pretend_cores(8)
    numbered.environment["LATER"] = "release"
    tests = """
        import pytest
        from lanewise import Kernel
        @pytest.mark.parametrize("name", "abcd")
        def test_launch(device, name): device.launch(Kernel(name, cuda=""), threads=1)
        """
    run = numbered.run(numbered.write("test_a.py", tests), "--device", "standin")
    assert (run.code, "the compiler changed during the run" in run.output) == (2, True), run.output
    assert numbered.logged("releases.log") == [run.lines[0]["devices"][0]["compiler"]["version"]]


@pytest.mark.parametrize(
    ("device", "cores", "spin"), [("standin", 16, True), ("standin", 1, False), ("host:32", 16, False)]
)
def test_only_a_gpu_with_spare_cores_is_busy_waited_for(project, host, device, cores, spin):
    project.install_stand_in()
    project.pretend_cores(cores)
    spy = "import lanewise.process.subprocess as w\nw.busy_wait = lambda readable: open('spin', 'w').close()\n"
    project.write("conftest.py", spy)
    run = project.run(project.write("test_a.py", ONE_LAUNCH), "--device", device)
    assert (run.code, (project.folder / "spin").exists()) == (0, spin), run.output


def test_an_idle_worker_goes_back_to_sleep(worker):
    def processor_seconds():
        with open(f"/proc/{worker._process.pid}/stat") as stat:  # noqa: PTH123
            user, system = stat.read().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    with pytest.raises(Failure, match="describe"):  # which a module lacks, but it is hosted by then
        worker.call("open", "importlib:import_module", "time", doing="opening", seconds=60)
    assert worker.call("gmtime", 0, doing="a call", seconds=60, spin=True).tm_year == 1970
    before = processor_seconds()
    time.sleep(0.5)
    assert processor_seconds() - before < 0.1


def test_a_deadline_holds_while_spinning(worker):
    with pytest.raises(Failure) as raised:
        worker.call("open", "time:sleep", 30, doing="a hang", seconds=0.2, spin=True)
    assert (raised.value.kind, worker.alive) == (Kind.TIMEOUT, False)
