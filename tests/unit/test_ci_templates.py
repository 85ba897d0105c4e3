import re
from pathlib import Path

import pytest

from lanewise.commands import main

TEMPLATES = Path(__file__).parents[2] / "ci" / "templates"


@pytest.mark.parametrize("service", ["github", "gitlab"])
@pytest.mark.parametrize("name", ["gpu-runner", "conformance", "drop-gate", "sharded"])
def test_a_template_uses_only_commands_and_options_that_exist(capsys, service, name):
    commands = re.findall(r"[ /]lanewise (\w+) (.*)", (TEMPLATES / service / f"{name}.yml").read_text())
    assert len(commands) >= 2
    for command, arguments in commands:
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        assert set(re.findall(r"--[\w-]+", arguments)) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))
