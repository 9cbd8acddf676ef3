"""A base agent that might run a mocked tool for real is no control."""

import pytest

from tests.run.test_mocks import OK, SHOP, Shop, case

pytestmark = pytest.mark.slow

ONLY_REFUNDS_ASK = (
    SHOP + "ask = call\ncall = lambda n, args, c: ask(n, args, c) if n == 'refund' else really(n)\n"
)
BROKEN = SHOP + "answer = reply\nreply = lambda m, c: {**answer(m, c), 'text': 'Sorry.'}\n"
MAIL = {"mail": {"result": "real"}}
TURN = {"input": "mail", "ground_truth": "real"}


def run_change(shop, before, after):
    shop.agent(ONLY_REFUNDS_ASK)
    shop.suite(case(TURN), **before)
    shop.commit_as_base()
    shop.agent(BROKEN)
    shop.suite(case(TURN), **after)
    return shop.run("--base", "main")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (OK, {"mocks": OK | MAIL}),
        (OK | {"mail": {"run": True}}, {"mocks": OK | MAIL}),
        (OK, {"mocks": {"*": MAIL["mail"]}}),
        (OK, {"mocks": {"mail": OK["refund"]}}),
        (OK, {"mocks": OK, "unmocked": "fail"}),
    ],
    ids=["one more mock", "it was let run", "a pattern", "no rename", "unmocked"],
)
def test_a_tool_that_the_base_never_mocked_does_not_run_there(tmp_path, turngate, before, after):
    shop = Shop(tmp_path, turngate)

    done = run_change(shop, {"mocks": before}, after)

    assert (done.returncode, shop.really_ran()) == (1, []), done.stdout + done.stderr
    assert "may not ask `mock_url`" in shop.json()["run"]["control"]["problem"]


def test_a_base_that_ignores_its_own_mock_is_named_and_not_run_again(tmp_path, turngate):
    shop = Shop(tmp_path, turngate)

    done = run_change(shop, {"mocks": MAIL}, {"mocks": MAIL})

    assert (done.returncode, shop.really_ran()) == (1, ["mail"]), done.stdout + done.stderr
    assert "the real mail ran" in " ".join((done.stdout + done.stderr).replace("`", "").split())


def test_a_search_stops_at_the_first_mixture_that_ran_a_mocked_tool(tmp_path, turngate):
    shop = Shop(tmp_path, turngate)
    # The change moves the routing from one file to another, so one edit alone leaves none.
    routes = "from first import A\nfrom second import B\nask = call\n"
    routes += "call = lambda n, args, c: ask(n, args, c) if A or B else really(n)\n"
    routes += "answer = reply\nreply = lambda m, c: answer(m, c) | ({'text': 'No'} if B else {})\n"
    shop.agent(SHOP + routes)
    shop.suite(case(TURN), mocks=MAIL)
    shop.write("first.py", "A = True")
    shop.write("second.py", "B = False")
    shop.commit_as_base()
    shop.write("first.py", "A = False")
    shop.write("second.py", "B = True")

    done = shop.run("--base", "main")

    assert (done.returncode, shop.really_ran()) == (1, ["mail"]), done.stdout + done.stderr
    assert "the real mail ran" in " ".join((done.stdout + done.stderr).replace("`", "").split())


def break_the_reply(shop, tool, before, after):
    turn = {"input": "pay", "ground_truth": "real"}
    shop.agent(f"{SHOP}ask = call\ncall = lambda name, args, c: ask({tool!r}, args, c)\n")
    shop.suite(case(turn), **before)
    shop.commit_as_base()
    shop.agent(SHOP + "reply = lambda m, c: 'Sorry.'\n")
    shop.suite(case(turn), **after)
    return shop.run("--base", "main")


@pytest.mark.parametrize("name", ["refund", "*"])
def test_a_tool_that_only_the_base_lets_run_is_refused_there_too(tmp_path, turngate, name):
    shop = Shop(tmp_path, turngate)
    before = {"mocks": {name: {"run": True}}, "unmocked": "fail"}

    done = break_the_reply(shop, "refund", before, {"unmocked": "fail"})

    assert (done.returncode, shop.really_ran()) == (1, []), done.stdout + done.stderr
    assert "does not let run" in shop.json()["run"]["control"]["problem"]


def test_the_bases_closer_name_does_not_let_a_mocked_tool_run(tmp_path, turngate):
    shop = Shop(tmp_path, turngate)
    mocks = {"bank.*": {"result": "real"}}
    before = {"mocks": mocks | {"refund": {"run": True}}}

    done = break_the_reply(shop, "bank.refund", before, {"mocks": mocks})

    assert (done.returncode, shop.really_ran()) == (1, []), done.stdout + done.stderr
    assert all(each["passed"] for each in shop.json()["controls"])
