import re
import shlex

import pytest

from lanewise.commands import _COMMANDS, main, make_parser
from lanewise.model.options import RUN_OPTIONS, plugin_help


def help_of(capsys, *command):
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize("command", ["", *sorted(set(_COMMANDS) - {"devices", "coverage", "init"})])
def test_the_examples_use_only_options_that_exist(capsys, command):
    examples = re.findall(r"^  lanewise (.*)", help_of(capsys, *command.split()).replace("\\\n", ""), re.MULTILINE)
    assert any(example.startswith(command) for example in examples)
    for example in examples:
        _, rest = make_parser().parse_known_args(shlex.split(example.partition(">")[0], comments=True))
        assert [word for word in rest if word.startswith("-")] == []


@pytest.mark.parametrize("command", _COMMANDS)
def test_the_list_of_commands_has_only_the_summary_of_each(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "120")
    summary = help_of(capsys, command).split("\n\n")[1]
    assert re.search(rf"^    {command} +{re.escape(summary)}$", help_of(capsys), re.MULTILINE)


def test_pytests_help_has_its_own_spellings_and_defaults():
    mentioned = {option for name in RUN_OPTIONS for option in re.findall(r"--[\w-]+", plugin_help(name))}
    assert {"--lw-out"} <= mentioned <= {f"--lw-{name}" for name in RUN_OPTIONS}
    assert plugin_help("out").endswith("replay folders here (default: write nothing)")
