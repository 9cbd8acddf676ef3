import re
import subprocess
import sys

import pytest

from turngate import limits

resource = pytest.importorskip("resource")

CASE = "test_cases:\n  - input: a\n    turn_config:\n"
LOAD_EACH = """
import pathlib, sys
from turngate.api import SuiteError
from turngate.api import load
for name in sys.argv[1:]:
    try:
        load(pathlib.Path(name))
        print(name, "was accepted")
    except SuiteError as error:
        print(error.problems[-1])
"""


def chain(link, length):
    """Anchors, each made of the one before."""
    links = (f"      k{n}: &a{n} {link.replace('*', f'*a{n - 1}')}\n" for n in range(1, length))
    return f"{CASE}      k0: &a0 {{x: y}}\n{''.join(links)}"


HOSTILE = {
    "laughs.yaml": (chain("[*, *, *, *, *, *, *, *, *]", 30), "aliases expand to more than"),
    "merges.yaml": (chain("{<<: [*, *, *, *], k: [*, *]}", 30), "aliases expand to more than"),
    "long_text.yaml": (
        f"{CASE}      a: &a {'x' * 1_000_000}\n      b: [{'*a, ' * 5000}]",
        "aliases expand to more than",
    ),
    "cycle.yaml": (f"{CASE}      a: &a [*a]", "inside its own anchor"),
    "deep_by_alias.yaml": (chain("[*]", 1000), "nested deeper than the limit of 64"),
    "deep.yaml": ("a: " + "[" * 1_000_000, "nested deeper than the limit of 64"),
    "deep_blocks.yaml": ("- " * 500_000, "nested deeper than the limit of 64"),
    "deep.json": ("[" * 1_000_000, "nested deeper than the limit of 64"),
    "deep.jsonl": ("[" * 100 + "]" * 100, "nested deeper than the limit of 64"),
    "deep.csv": ("input,turn_config\na," + "{a: " * 100_000, "nested deeper than the limit of 64"),
    "laughs.csv": (
        "case;input;turn_config\n" + f"c;a;{{a: &a {'x' * 100_000}, b: [{'*a,' * 400}]}}\n" * 3,
        "aliases expand to more than",
    ),
    "digits.yaml": (f"{CASE}      a: {'9' * 1_000_000}", "JSON cannot hold the number"),
    "wrong.yaml": ("test_cases:\n" + "  - {inptu: a}\n" * 5000, "stopped after 200 problems"),
    "wrong.jsonl": ("{\n" * 500_000, "stopped after 200 problems"),
    "wide.csv": ("input\n" + "," * 6_000_000, "more than the limit of 5,000,000 values"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (512 * limits.MIB, 512 * limits.MIB))


@pytest.mark.slow
def test_files_past_a_limit_are_refused_under_a_cap_on_memory_and_time(folder):
    for name, (text, _) in HOSTILE.items():
        folder.write(name, text.encode())
    with folder.write("huge.yaml", b"").open("wb") as file:
        file.truncate(1024 * limits.MIB)

    command = [sys.executable, "-c", LOAD_EACH, *HOSTILE, "huge.yaml"]
    *refusals, huge = subprocess.check_output(command, text=True, preexec_fn=cap).splitlines()

    assert huge == "huge.yaml: is larger than the limit of 64 MiB"
    for (name, (_, expected)), refusal in zip(HOSTILE.items(), refusals, strict=True):
        assert refusal.startswith(name)
        assert re.search(expected, refusal)


@pytest.mark.parametrize("name", ["suite.yaml", "suite.json"])
def test_nesting_up_to_the_limit_is_read_and_can_be_stored(folder, name):
    def suite(depth):
        return f'{{"test_cases": [{{"input": "a", "user_context": {"[" * depth}{"]" * depth}}}]}}'

    room = limits.NESTING_DEPTH - 3

    assert "[" * room in folder.load(suite(room), name).test_cases[0].model_dump_json()
    assert "nested deeper" in folder.problem(suite(room + 1), name)


def test_a_file_with_too_many_values_is_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "SUITE_FILE_VALUES", 20)

    assert "limit of 20 values" in folder.problem({"test_cases": [{"input": "a"}] * 10})


def test_a_large_suite_may_use_an_anchor_on_every_case(folder, monkeypatch):
    monkeypatch.setattr(limits, "ALIAS_NODES", 100)
    cases = "".join(f"  - {{input: q{n}, <<: *safe}}\n" for n in range(100))

    suite = folder.load(f"x-safe: &safe {{forbidden_tools: [a, b, c]}}\ntest_cases:\n{cases}")

    assert suite.test_cases[99].turns[0].forbidden_tools == ("a", "b", "c")


def test_a_chain_of_includes_has_a_limit(folder):
    for n in range(40):
        folder.write(f"{n}.yaml", f"include: {n + 1}.yaml")

    assert "includes are nested deeper than the limit of 32" in folder.problem("include: 0.yaml")
