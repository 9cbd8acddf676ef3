"""The README, followed as a new user would."""

import shlex

import pytest

from tests.docs.pages import README, blocks


@pytest.mark.slow
def test_init_writes_the_suite_and_workflow_shown_and_they_catch_the_break(turngate, tmp_path):
    suite, workflow = (block.text for block in blocks("yaml", [README]))
    lines = [line for block in blocks("sh", [README]) for line in block.text.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines]
    init, run, save, compare = (words[1:] for words in commands if words[0] == "turngate")

    # Otherwise the workflow would name whichever repository this copy was installed from.
    assert turngate(*init, "--action", "OWNER/turngate@main").returncode == 0
    assert (tmp_path / "turngate.yaml").read_text(encoding="utf-8") == suite
    assert (tmp_path / ".github/workflows/turngate.yml").read_text(encoding="utf-8") == workflow
    assert turngate(*run).returncode == 0
    assert turngate(*save).returncode == 0

    agent = tmp_path / "turngate_agent.py"
    agent.write_text(agent.read_text(encoding="utf-8").replace("42.50", "24.50"), encoding="utf-8")
    broken = turngate(*compare)

    assert broken.returncode == 1
    assert "order-status" in broken.stdout
    assert "turn 3" in broken.stdout
