"""docs/guides.md, followed from top to bottom."""

import re
import shlex

from tests.docs.pages import FENCE, read_page


def patched(text, diff):
    for old, new in re.findall(r"^-(.*\n)((?:\+.*\n)+)", diff, re.MULTILINE):
        assert old in text
        text = text.replace(old, re.sub(r"(?m)^\+", "", new))
    return text


def test_each_command_exits_as_the_guides_say(turngate, tmp_path):
    agent, done = tmp_path / "my_agent.py", []
    for _, language, text in FENCE.findall(read_page("guides.md")):
        if language == "yaml":
            (tmp_path / "turngate.yaml").write_text(text)
        elif language != "sh":
            agent.write_text(text if language == "python" else patched(agent.read_text(), text))
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            if program == "mkdir":
                (tmp_path / words[0]).mkdir()
                continue
            done.append(turngate(*words))
            assert line.endswith(f"# exits {done[-1].returncode}"), (
                done[-1].stdout + done[-1].stderr
            )

    _, _, side_by_side, one_turn, *_, history = done
    assert all(text in side_by_side.stdout for text in ("in 3 days", "in 30 days", "looked up"))
    assert one_turn.stderr.count("looked up") == 1
    assert "delivery" in history.stdout
