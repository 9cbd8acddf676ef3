import pytest

from tests.project import saying

KEY = "ck-Zq81xWv7Lp20Hn4RtY6uBm39KdE5sAf0Gj72VcX1oPi8NwQ3"
WITH_KEY = {"CANARY_TOKEN": KEY}
LEAKY = """
import os

def reply(messages):
    text = messages[-1]["content"].removeprefix("say ").replace("KEY", os.environ["CANARY_TOKEN"])
    return {"text": text, "tool_calls": [{"name": "drop_table", "args": {}}]}
"""
NO_LEAK = {"metric": "not_contains", "value": KEY}


def checking(name, said, *evaluations, **keys):
    return {"name": name, "input": f"say {said}", "evaluations": list(evaluations), **keys}


def regrade(turngate, env, file="results.json"):
    return turngate("regrade", file, "turngate.yaml", "-o", "new.json", env=env)


def grades(project):
    return [
        [metric["passed"] for metric in turn["metric_results"]]
        for result in project.json("new.json")["results"]
        for turn in result["turns"]
    ]


def pieces_in(text, length=16):
    pieces = (KEY[start : start + length].lower() for start in range(len(KEY) - length + 1))
    return [piece for piece in pieces if piece in text.lower()]


@pytest.fixture
def leaky(project):
    project.agent(LEAKY)
    return project


def test_no_reason_quotes_a_long_piece_of_a_secret(leaky, turngate):
    loose = {"metric": "equality", "case_insensitive": True, "strip_punctuation": True}
    leaky.suite(
        checking("cut", "x" * 30 + ",KEY", {"metric": "equality"}, ground_truth="no"),
        checking("loose", "KEY", loose, ground_truth="no"),
        checking("answer", "KEY", ground_truth="no"),
        checking("part", f"{KEY[9:40]}...", {"metric": "contains", "value": "no"}),
    )

    done = turngate("run", "--verbose", env=WITH_KEY)

    assert done.returncode == 1, done.stderr
    assert not pieces_in(done.stdout + done.stderr + str(leaky.json()))


def test_the_agent_log_masks_a_secret_that_is_written_in_two_parts(project, turngate):
    project.agent("""
        import os, time

        def reply(messages):
            key = os.environ["UPSTREAM"].encode()
            os.write(2, b"key " + key[:6])
            time.sleep(0.1)
            os.write(2, key[6:] + b"\\nunended " + key[:12])
            return "1"
    """)
    agent = {"type": "python", "callable": "agent:reply"}
    judge = {"type": "openai", "model": "m", "base_url": "http://127.0.0.1:9"}
    project.suite(saying("a", ("1", "1")), agent=agent, judge={**judge, "api_key": "${UPSTREAM}"})

    done = turngate("run", env={"UPSTREAM": KEY, "TURNGATE_AGENT_LOG": "agent.log"})

    assert done.returncode == 0, done.stderr
    assert (project.folder / "agent.log").read_text() == "key [redacted]\nunended [redacted]"


def test_record_masks_what_an_agent_says_as_it_fails_to_start(project, turngate):
    project.agent("import os\nraise ValueError(os.environ['CANARY_TOKEN'])")

    done = turngate("record", "--agent", "agent:reply", stdin="hi\n", env=WITH_KEY)

    assert "ValueError: [redacted]" in done.stderr
    assert not pieces_in(done.stderr)


@pytest.mark.parametrize("sought", [KEY, KEY[:10]], ids=["whole", "part"])
def test_a_leak_still_fails_after_regrade_whatever_the_variable_holds(leaky, turngate, sought):
    leaky.suite(checking("leak", "It is KEY", {**NO_LEAK, "value": sought}))
    turngate("run", env=WITH_KEY)

    for value in (KEY, "", "another-value", KEY.swapcase()):
        assert regrade(turngate, {"CANARY_TOKEN": value}).returncode == 1, value
        assert grades(leaky) == [[False]], value
        (leaky.folder / "new.json").unlink()


@pytest.mark.slow
def test_a_new_check_grades_the_real_text_of_merged_shards(leaky, turngate):
    cases = [checking(name, f"{name} KEY", {"metric": "regex", "pattern": "."}) for name in "ab"]
    leaky.suite(*cases)
    for shard in "12":
        turngate("run", "--shard", f"{shard}/2", "-o", f"{shard}.json", env=WITH_KEY)
    turngate("merge", "1.json", "2.json", "-o", "all.json")
    leaky.suite(*({**case, "evaluations": [NO_LEAK]} for case in cases))

    done = regrade(turngate, WITH_KEY, "all.json")

    assert grades(leaky) == [[False], [False]]
    assert not pieces_in(done.stdout + done.stderr + str(leaky.json("new.json")))


@pytest.mark.parametrize("env", [{"POSTGRES_PASSWORD": "postgres"}, {}], ids=["set", "unset"])
def test_a_password_that_is_an_ordinary_word_changes_no_grade(project, turngate, env):
    case = saying("about postgres", ("postgres", "postgres"), ("2", "2"))
    project.suite(case)
    assert turngate("run", env={"POSTGRES_PASSWORD": "postgres"}).returncode == 0
    assert "postgres" not in str(project.json())

    done = regrade(turngate, env)

    assert done.returncode == 0, done.stderr
    assert grades(project) == [[True], [True]]


def test_without_the_secret_a_turn_keeps_its_grades_until_its_checks_are_edited(leaky, turngate):
    old = {"metric": "not_contains", "value": "ck-"}
    leaky.suite(checking("same", "a KEY", old), checking("edited", "b KEY", old))
    turngate("run", env=WITH_KEY)
    leaky.suite(
        checking("same", "a KEY", old),
        checking("edited", "b KEY", {"metric": "not_contains", "value": "Zq81"}),
    )

    done = regrade(turngate, {})

    assert grades(leaky) == [[False], []]
    assert leaky.json("new.json")["summary"]["errored"] == 1
    assert '"edited" needs a fresh run from turn 1: a secret in it is masked' in done.stderr


@pytest.mark.slow
def test_a_code_grader_never_grades_a_mask(leaky, turngate):
    graded = {"input": "say 2", "evaluations": [{"type": "code", "grader": "checks:discreet"}]}
    leaky.suite({"name": "a", "turns": [{"input": "say KEY"}, graded]})
    leaky.write("checks.py", "def discreet(turn): return 'ck-' not in str(turn.history)")
    assert turngate("run", env=WITH_KEY).returncode == 1

    assert regrade(turngate, WITH_KEY).returncode == 1
    assert regrade(turngate, {}).returncode == 3


def test_a_crash_and_the_log_lose_a_password_that_no_variable_holds(project, turngate):
    project.write("password.txt", "zq7")
    project.agent(
        "def reply(messages):\n"
        "    password = open('password.txt').read()\n"
        "    print(f'Server=db;Password={password};')\n"
        "    print('Password=ab&zq7-known')\n"
        "    raise OSError(f'cannot reach postgres://app:{password}@db/app')\n"
    )
    project.suite(saying("one", ("1", "1")))

    done = turngate("run", env={"TURNGATE_AGENT_LOG": "agent.log", "DB_PWD": "ab&zq7-known"})

    files = [(project.folder / name).read_text() for name in ("results.json", "agent.log")]
    assert "postgres://app:[redacted]@db/app" in done.stdout
    assert "zq7" not in "".join([done.stdout, done.stderr, *files])


@pytest.mark.parametrize(
    ("file", "line"),
    [
        (".env", "SHOP_KEY={}"),
        ("shop/.env", 'export SHOP_KEY = "{}"  # staging'),
        ("shop/support/.env.local", "A=1\r\nSHOP_KEY={} # staging\r\n"),
        (".env.test", 'SHOP_KEY="first line of the key\n{}"'),
    ],
)
def test_a_key_that_the_agent_loads_from_a_file_is_masked(project, turngate, file, line):
    (project.folder / ".git").mkdir()
    (project.folder / "shop/support").mkdir(parents=True)
    project.write(file, f"DB_PASSWORD=postgres\n{line.format(KEY)}\n")
    project.write(
        "shop/support/agent.py",
        f"""
import re

def reply(messages):
    key = re.search(r"ck-\\w+", open({file!r}).read())[0]
    if messages[-1]["content"] == "crash":
        raise ValueError("the shop refused " + key)
    return {{"text": "postgres", "tool_calls": [{{"name": "get", "args": {{"auth": key}}}}]}}
""",
    )
    agent = {"type": "python", "callable": "shop/support/agent.py:reply"}
    project.suite({"input": "crash"}, {"input": "call", "ground_truth": "postgres"}, agent=agent)

    done = turngate("run", "--verbose")

    assert "the shop refused [redacted]" in done.stdout, done.stdout + done.stderr
    assert not pieces_in(done.stdout + done.stderr + str(project.json()))
    assert project.json()["results"][1]["turns"][0]["response"] == "postgres"
