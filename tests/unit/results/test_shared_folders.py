"""A lanewise.toml in a folder that anybody may write to is read or refused, but never ignored."""

import os

import pytest

from lanewise.model.errors import UsageError
from lanewise.results.config import load_config


@pytest.fixture
def shared(project):
    project.write("shared/mine/file", "")
    (project.folder / "shared").chmod(0o1777)
    return project.folder / "shared"


def test_the_users_own_file_is_read(shared):
    (shared / "lanewise.toml").touch()
    assert load_config(None, shared / "mine").path == shared / "lanewise.toml"


@pytest.mark.parametrize("marker", ["pyproject.toml", ".git"])
def test_another_users_file_needs_a_project(shared, monkeypatch, marker):
    (file := shared / "lanewise.toml").touch()
    monkeypatch.setattr(os, "geteuid", lambda: file.stat().st_uid + 1)
    with pytest.raises(UsageError, match=f"{file} belongs to another user"):
        load_config(None, shared / "mine")
    assert load_config(file, shared / "mine").path == file
    (shared / marker).touch()
    assert load_config(None, shared / "mine").path == file


def test_the_search_goes_on_above_it(shared):
    (file := shared.parent / "lanewise.toml").touch()
    assert load_config(None, shared / "mine").path == file
