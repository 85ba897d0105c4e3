"""The plugin under plain pytest, and above all in runs that have nothing to do with it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "test_swap.py"


def test_an_unrelated_run_is_left_alone(project):
    project.write(
        "conftest.py",
        """
        import pytest
        def pytest_addoption(parser): parser.addoption("--device")
        @pytest.fixture
        def device(request): return request.config.option.device
        """,
    )
    project.write(
        "test_theirs.py",
        """
        import sys, pytest
        @pytest.mark.requires("network", speed=3)
        def test_fixture(device): assert device == "tpu"
        @pytest.mark.parametrize("device", ["cpu"])
        def test_parameter(device): assert device == "cpu"
        def test_imports():
            assert not {"numpy", "cupy", "dpctl", "jinja2"} & set(sys.modules)
            ours = {name.removeprefix("lanewise.") for name in sys.modules if "lanewise." in name}
            assert ours == {"model", "model.options", "plugin"}
        """,
    )
    project.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    run = project.pytest("-q", "-p", "lanewise.plugin", "--device", "tpu")
    assert run.code == 0, run.output
    assert "lanewise" not in run.output
    assert {path.name for path in project.folder.iterdir()} <= {
        "conftest.py",
        "test_theirs.py",
        "__pycache__",
        ".pytest_cache",
    }


def test_a_device_parameter_from_a_hook_is_left_alone(project):
    project.write(
        "test_theirs.py",
        """
        import sys
        def pytest_generate_tests(metafunc): metafunc.parametrize("device", ["cpu", "meta"])
        def test_a(device): assert "lanewise.plugin.runner" not in sys.modules
        """,
    )
    run = project.pytest("-q")
    assert (run.code, "2 passed" in run.output) == (0, True), run.output


def test_another_plugins_fixtures_are_not_shadowed(project):
    project.write(
        "theirs.py",
        """
        import pytest
        @pytest.fixture(name="device")
        def board(): return "a board"
        @pytest.fixture
        def rng(): return 4
        """,
    )
    project.write("test_a.py", "def test_a(device, rng): assert (device, rng) == ('a board', 4)")
    assert project.pytest("-p", "theirs").code == 0


@pytest.mark.parametrize("workers", ["0", "2"])
def test_the_example_needs_no_options_and_no_conftest(project, host, workers):
    shutil.copy(EXAMPLE, project.folder)
    run = project.pytest("-n", workers)
    assert run.code == 0, run.output
    assert "1 passed" in run.output
    assert "native  emulated" in run.output


def test_exit_codes_are_pytests_own_until_a_device_is_named(project, host):
    project.write("test_a.py", "import pytest\n@pytest.mark.skip\ndef test_a(device): pass")
    assert project.pytest().code == 0
    assert project.pytest("--lw-device", "host:32").code == 6


def test_a_broken_gpu_fails_a_plain_run(project):
    project.install_stand_in(STANDIN_VISIBLE="1", STANDIN_BROKEN="yes")
    shutil.copy(EXAMPLE, project.folder)
    run = project.pytest("test_swap.py")
    assert run.code == 1
    assert "update the driver" in run.output


def test_a_fixture_can_build_on_the_device(project, host):
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.fixture
        def lanes(device): return device.sub_group_sizes[0]
        @pytest.mark.requires(sub_group_size=64)
        class TestWide:
            def test_a(self, lanes): assert lanes == 64
        """,
    )
    run = project.run("test_a.py", "--device", "host")
    assert [(line["id"], line["status"]) for line in run.lines[1:-1]] == [
        ("test_a.py::TestWide::test_a", "skip"),
        ("test_a.py::TestWide::test_a", "pass"),
    ]


def test_no_vendor_library_enters_the_pytest_process(project, need):
    need("sycl:cpu")
    check = "\n    import sys\n    assert not {'dpctl', 'cupy'} & set(sys.modules)\n"
    project.write("test_swap.py", EXAMPLE.read_text() + check)
    assert project.pytest("--lw-device", "sycl:cpu").code == 0


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("pass", "without launching and comparing"),
        ("device.launch(Kernel('k', cuda=''), threads=1)", "not known at collection"),
    ],
)
def test_a_built_in_case_cannot_pass_by_doing_nothing(project, body, words):
    project.install_stand_in()
    project.write("suites/lanewise_suites.ini", "[pytest]")
    project.write("suites/new/test_a.py", f"from lanewise import Kernel\ndef test_a(device): {body}")
    (case,) = project.run("suites", "--device", "standin").cases.values()
    assert (case["id"], case["kind"]) == ("new/test_a.py::test_a", "error")
    assert words in case["detail"]


def test_devices_and_compilers_start_before_numpy_loads():
    modules = (
        "lanewise.commands.workers, lanewise.plugin.opening, lanewise.build.stages, lanewise.backends.compilers.nvrtc"
    )
    assert subprocess.call([sys.executable, "-c", f"import sys, {modules}; sys.exit('numpy' in sys.modules)"]) == 0
