"""`lanewise init`."""

import re

from lanewise.results.config import load_config


def test_init_drafts_for_this_runner_and_keeps_what_is_there(project, host):
    path = project.folder / "lanewise.toml"
    assert project.lanewise("init", "--device", "host:32").code == 0
    draft = path.read_text()
    path.write_text(edited := re.sub(r"^# (?=\[\[|\w+ = )", "", draft, flags=re.MULTILINE))
    config = load_config(path)
    assert (config.require.devices, "shuffle" in config.require.features) == (("host:32",), True)
    assert config.waivers[0].targets[0].startswith("host/")

    again = project.lanewise("init", "--device", "host:32")
    assert (again.code, "--overwrite" in again.output, path.read_text()) == (4, True, edited)
    project.install_stand_in(STANDIN_BROKEN="1")
    assert (project.lanewise("init", "--device", "standin", "--overwrite").code, path.read_text()) == (6, edited)
    assert (project.lanewise("init", "--device", "host:32", "--overwrite").code, path.read_text()) == (0, draft)
