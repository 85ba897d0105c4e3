"""Toolchains of different names that lead to one compiler, through runs, packs and `bisect`."""

import shutil

import pytest

ONE = "test_launching.py::test_launch[0]", "--device", "standin"


@pytest.fixture
def drops(project):
    """`new` holds a copy of the compiler of `old`, and `alias` is a link to `old`."""
    project.install_stand_in()
    project.sample("launching")
    project.write("old/version", "1.0")
    project.write("new/version", "1.0")
    (project.folder / "alias").symlink_to("old")
    return project


def test_a_run_records_which_folder_it_was_given(drops):
    for name in ("old", "new", "alias"):
        assert drops.run(*ONE, "--toolchain", name).code == 0
    refused = drops.lanewise("diff", "out1", "out2")
    assert (refused.code, str(drops.folder / "old" / "version") in refused.output) == (7, True), refused.output
    warned = drops.lanewise("diff", "out1", "out3")
    assert (warned.code, "same compiler" in warned.output) == (0, True), warned.output


def test_a_pack_has_the_name_of_the_toolchain_that_built_it(drops):
    drops.write(
        "test_a.py",
        "import lanewise\nK = lanewise.Kernel('k', cuda='')\ndef test_a(device): device.launch(K, threads=1)",
    )
    for name in ("old", "new"):
        built = drops.lanewise(
            "build", "test_a.py", "--target=standin/sm_90", "--toolchain", name, f"--out=packs/{name}"
        )
        assert built.code == 0, built.output
    shutil.copytree(drops.folder / "packs/old", drops.folder / "packs/again")
    for name in ("old", "new", "again"):
        assert drops.run("test_a.py", "--device=standin", "--prebuilt", f"packs/{name}").code == 0
    assert [drops.lanewise("diff", "out1", other).code for other in ("out2", "out3")] == [7, 0]


def test_bisect_does_not_accept_a_release_that_it_never_loaded_and_overwrites_only_its_own(drops):
    done = drops.lanewise("bisect", *ONE, "--toolchain=old", "--toolchain=new", "--out=out")
    assert (done.code, "NOT COMPARABLE: the runs requested old and new" in done.output) == (7, True), done.output
    shutil.copytree(drops.folder / "out/2-new", drops.folder / "out/3-kept")
    done = drops.lanewise("bisect", *ONE, "--toolchain=old", "--toolchain=alias", "--out=out", "--overwrite")
    assert (done.code, "old and alias are the same compiler" in done.output) == (0, True), done.output
    assert sorted(path.name for path in (drops.folder / "out").iterdir()) == ["1-old", "2-alias", "3-kept"]
