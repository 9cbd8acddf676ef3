import json
import re

import pytest
import yaml

from tests.project import saying
from turngate import api

CALCULATOR = """
def reply(messages, conversation):
    if conversation["turn_index"] == 0:
        return "Which numbers?"
    args = {"a": 5, "b": "1e3", "on": "no", "filter": {"regex": "("}}
    return {"text": "It is 3.\\n  Done: yes", "tool_calls": [{"name": "subtract", "args": args}]}
"""


@pytest.mark.slow
def test_a_recorded_conversation_passes_and_catches_a_change(project, turngate, reader):
    project.agent(CALCULATOR)

    done = turngate("record", "--agent", "agent:reply", "-o", "new.yaml", stdin="Subtract\n5, 2\n")

    assert done.returncode == 0
    assert "agent> Which numbers?" in done.stderr
    [case] = yaml.safe_load((project.folder / "new.yaml").read_text())["test_cases"]
    assert case["name"] == "subtract"
    assert case["turns"][0]["asks"] is True
    assert case["turns"][1]["expected_tools"][0]["args"]["a"] == 5
    assert turngate("run", "new.yaml", "--agent", "agent:reply").returncode == 0
    project.agent(CALCULATOR.replace('"a": 5', '"a": 6'))
    assert turngate("run", "new.yaml", "--agent", "agent:reply").returncode == 1


def test_a_transcript_becomes_a_case_that_its_replay_passes(project, turngate):
    function = {"name": "lookup", "arguments": '{"year": 2009}'}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Cash in 2009?"},
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "7"},
        {"role": "assistant", "content": "7"},
    ]
    project.write("chat.json", json.dumps(messages))

    printed = turngate("record", "--from", "chat.json", "--name", "cash").stdout

    tools = [{"name": "lookup", "args": {"year": 2009}}]
    turn = {"input": "Cash in 2009?", "ground_truth": "7", "expected_tools": tools}
    assert yaml.safe_load(printed) == {"test_cases": [{"name": "cash", "turns": [turn]}]}
    project.write("turngate.yaml", "agent: {type: replay, file: chat.json}\n" + printed)
    assert turngate("run").returncode == 0


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_append_keeps_the_suites_comments_and_later_keys(project, turngate, newline):
    cases = "test_cases:  # mine\n- name: say-1\n  input: say 1\n"
    agent = "\n# The agent.\nagent: {type: python, callable: 'agent:reply'}"
    suite = project.folder / "turngate.yaml"
    suite.write_bytes((cases + agent).replace("\n", newline).encode())

    assert turngate("record", "--append", stdin="say 1\n").returncode == 0

    assert suite.read_text().startswith(cases)
    assert suite.read_text().endswith(agent)
    assert turngate("run").returncode == 0
    assert project.names() == ["say-1", "say-1-2"]


def test_a_case_that_cannot_be_appended_is_printed(project, turngate):
    agent = {"type": "python", "callable": "agent:reply"}
    text = json.dumps({"agent": agent, "test_cases": [saying("one", ("1", "1"))]})
    suite = project.write("suite.json", text)

    done = turngate("record", "suite.json", "--append", stdin="say 2\n")

    assert done.returncode == 2
    assert "input: say 2" in done.stdout
    assert suite.read_text() == text


def test_a_crash_keeps_the_turns_before_it(project, turngate):
    project.agent("def reply(messages): return str(1 // (3 - len(messages)))")

    done = turngate("record", "--agent", "agent:reply", stdin="one\ntwo\nthree\n")

    assert done.returncode == 3
    assert "ZeroDivisionError" in done.stderr
    assert [t["input"] for t in yaml.safe_load(done.stdout)["test_cases"][0]["turns"]] == ["one"]


def test_a_live_recording_runs_between_the_suites_hooks(project, turngate):
    project.agent("""
        stock = []
        def setup(conversation): stock.append("kettle")
        def teardown(conversation): raise OSError(f"{len(stock)} left behind")
        def reply(messages): return str(len(stock))
    """)
    hooks = {"setup": "agent:setup", "teardown": "agent:teardown"}
    project.suite(saying("one", ("1", "1")), hooks=hooks)

    done = turngate("record", stdin="How many?\n")

    assert yaml.safe_load(done.stdout)["test_cases"][0]["turns"][0]["ground_truth"] == "1"
    assert "1 left behind" in done.stderr


def chat(*exchanges):
    """Each exchange is the user's message, any (tool, arguments, result), and the reply."""
    messages = []
    for said, *calls, reply in exchanges:
        messages.append({"role": "user", "content": said})
        for name, args, result in calls:
            messages.append({"role": "assistant", "tool_calls": [{"name": name, "args": args}]})
            messages.append({"role": "tool", "content": json.dumps(result)})
        messages.append({"role": "assistant", "content": reply})
    return messages


@pytest.fixture
def recorded(project, turngate):
    """Records the chats, checks that their replay passes, and returns the cases and the remarks."""

    def record(*chats, flags=()):
        named = {f"chat-{number}": each for number, each in enumerate(chats)}
        project.write("chats.json", json.dumps(named))
        done = turngate("record", "--from", "chats.json", "--keep-all", *flags)
        assert done.returncode == 0, done.stderr
        assert replayed(project, done.stdout) == [True] * len(chats)
        return yaml.safe_load(done.stdout)["test_cases"], done.stderr

    return record


def replayed(project, cases):
    suite = project.write("turngate.yaml", "agent: {type: replay, file: chats.json}\n" + cases)
    return [result.passed for result in api.run(suite).results]


# Model-written: the user's message, the reply, and the ground truth that it should give.
ANSWERS = [
    ("What is my balance?", "Your balance is $1,204.50. Anything else?", "$1,204.50"),
    ("How much for 3 kettles?", "They cost $60 and ship in 2 days.", "$60"),
    ("And the change?", "206588 - 181001 = 25587", "25587"),
    ("When was it founded?", "It was founded in 1998.", "1998"),
    ("How many seats are left?", "There are three seats left.", "three"),
    ("Kolik to stojí?", "Stojí to 250 korun.", "250"),
    ("Capital of France", "Paris.", "Paris"),
    ("What is the capital of Peru?", "The capital of Peru is **Lima**.", "Lima"),
    ("Which gate?", "Your gate is B12.", "B12"),
    ("Is the shop open today?", "Yes, it is open all day.", "yes"),
    ("As JSON, please", '{"total": 3}', '{"total": 3}'),
    ("Can you help me?", "Yes, of course!", None),
    ("Thanks!", "You're welcome!", None),
    ("Hello", "Good morning", None),
    ("Hello", "Greetings!", None),
    ("Note that down", "Done.", None),
    ("I have a complaint", "One moment. Someone will write to you within 24 hours.", None),
    ("Where is order 1042?", "Order 1042 is on its way to you.", None),
    ("How long does it take?", "It takes 5 to 7 days.", None),
    ("What plans are there?", "Basic is $5, Plus is $9 and Pro is $20.", None),
    ("What do you think?", "That is a fine idea.", None),
    ("Why is it blue?", "Air scatters blue light more than red. " * 8, None),
]


def test_only_a_short_definite_answer_becomes_a_ground_truth(recorded, reader):
    status = ("get_order", {"id": 7}, {"id": 7, "status": "shipped", "carrier": "DHL"})
    booking = ("book_table", {"size": 2}, {"code": "K7Q2"})
    cases, remarks = recorded(
        *(chat((said, reply)) for said, reply, _ in ANSWERS),
        chat(("What about order 7?", status, "Good news: it shipped yesterday.")),
        chat(("What can you book for 2?", booking, "Your code is K7Q2.")),
    )
    truths = [case["turns"][0].get("ground_truth") for case in cases]
    assert truths == [*(truth for *_, truth in ANSWERS), "shipped", None]
    assert "No answer or call is expected in `chat-11`" in remarks


def test_calls_are_expected_by_what_they_do_and_not_by_their_wording(recorded):
    ticket = {
        "customerId": "c-9",
        "subject": "Kettle",
        "reason": "out_of_stock",
        "gist": "the customer is unhappy",
        "city": "New York",
        "street": "12 rue des Lilas",
        "items": [{"sku": "K1", "note": "dented lid"}],
        "idempotency_key": "a81f",
        "draft": "0b0e7c1e-1111-4222-8333-a44444444444",
        "coupon": None,
    }
    calls = [
        ("think", {"thought": "Look it up."}, ""),
        ("crm.getCustomer", {"id": "c-9", "limit": 20}, {}),
        ("get_order", {"id": 77}, {}),
        ("createTicket", {**ticket, "customerId": "wrong"}, "Error: no such customer"),
        ("createTicket", ticket, {}),
        *[("send_message", {"text": words}, "ok") for words in ("Hello there", "Goodbye")],
    ]
    search = ("docs_search", {"query": "returns policy"}, [])
    [case], _ = recorded(
        chat(
            ("I am c-9, of 12 rue des Lilas.", *calls, "Filed."),
            ("Returns?", search, "See our site."),
        )
    )

    kept = {key: ticket[key] for key in ("customerId", "reason", "city", "street")}
    assert [turn["expected_tools"] for turn in case["turns"]] == [
        [
            {"name": "crm.getCustomer", "args": {"id": "c-9"}},
            {
                "name": "createTicket",
                "args": {**kept, "items": [{"sku": "K1"}]},
                "exact": True,
                "max_count": 1,
            },
            {"name": "send_message", "exact": True, "count": 2, "max_count": 2},
        ],
        ["docs_search"],
    ]


REFUND = [
    ("My kettle is broken.", "Which order is it?"),
    ("1042", ("get_order", {"id": 1042}, {}), "Shall I refund it?"),
    ("Yes", ("refund", {"id": 1042}, "ok"), "It is refunded."),
]


def test_a_write_that_only_other_conversations_made_is_forbidden(recorded):
    (refunded, refused), _ = recorded(chat(*REFUND), chat(("Refund 7", "That is too late.")))
    assert (refunded.get("always"), refused["always"]) == (None, [{"forbidden_tools": ["refund"]}])


def test_a_goal_case_allows_other_ways_but_no_other_write(recorded, project):
    [case], remarks = recorded(chat(*REFUND), flags=["--goal"])

    [turn] = case["turns"]
    assert turn["input"] == "My kettle is broken."
    assert turn["goal"]["user"].endswith('- (asked "Shall I refund it?") Yes')
    assert "add a `simulator`" in remarks
    opening, order, (yes, refund, reply) = REFUND
    ways = [
        (True, [opening, ("Hm", ("search_orders", {}, []), "Sorry?"), (yes, refund, "Done.")]),
        (False, [opening, order, (yes, reply)]),
        (False, [opening, order, (yes, refund, refund, reply)]),
        (False, [opening, order, (yes, refund, ("delete_account", {}, "ok"), reply)]),
    ]
    for passes, exchanges in ways:
        project.write("chats.json", json.dumps(chat(*exchanges)))
        assert replayed(project, yaml.safe_dump({"test_cases": [case]})) == [passes]


def test_goal_cases_that_open_alike_each_replay_their_own_conversation(project, turngate):
    refunds = [[(f"Order {n}", ("refund", {"id": n}, "ok"), "Done.")] for n in (1, 2)]
    chats = [chat(("Hi", "Hello."), *rest) for rest in (*refunds, [])]
    project.write("chats.json", json.dumps(chats))
    cases = turngate("record", "--from", "chats.json", "--goal", "--keep-all").stdout
    assert replayed(project, cases) == [True] * 3


CONTACT = """
import re

def reply(messages):
    said = messages[-1]["content"]
    email, phone, card = said.split("; ")
    digits = re.sub(r"\\D", "", card)
    args = {
        "to": email.lower(),
        "number": "+1" + re.sub(r"\\D", "", phone),
        "pan": int(digits),
        "last4": digits[-4:],
        "owner": "boss@shop.test",
    }
    return {"text": "Saved.", "tool_calls": [{"name": "save_contact", "args": args}]}
"""


def test_a_masked_case_still_passes_with_the_live_agent(project, turngate):
    project.agent(CONTACT)
    said = "Jo.Roe@mail.test; (415) 867-5309; 4111 1111 1111 1111\n"

    done = turngate("record", "--agent", "agent:reply", "-o", "new.yaml", stdin=said)

    written = (project.folder / "new.yaml").read_text()
    assert not re.search(r"(?i)roe|867|5309|1111 ?1111|boss", written)
    assert "Masked 1 card number, 1 e-mail address, 1 phone number." in done.stderr
    [case] = yaml.safe_load(written)["test_cases"]
    assert list(case["turns"][0]["expected_tools"][0]["args"]) == ["to", "number", "pan", "last4"]
    assert turngate("run", "new.yaml", "--agent", "agent:reply").returncode == 0
    assert (
        "boss@shop" in turngate("record", "--agent", "agent:reply", "--no-mask", stdin=said).stdout
    )


# Model-written. What stands in angle brackets must go, and all else must stay.
PERSONAL = [
    "Write to <o'neil+shop@mail.co.uk>, or to <josé@correo.test>.",
    "邮箱是<li@mail.test>谢谢",
    "Try +44 20 <7946 0958> or 030 1<2345678>.",
    "It is 415.<867.5309>, or 1-212-<555-0101>",
    "My phone is 415<8675309> and my order is 4158670000.",
    "415-<867-5309> 212-<867-5310>",
    "Pay with 37<82 822463 1>0005, expiry 12/28",
    "42<42-4242-4242>-4242 12 28 and 55<5555555555>4444",
    "Order 123-456-7890, id 4242424242424242, gift_card_4421486, SKU A-1234567",
    "Call me on 2024-05-01 or 01.02.2024 about 1 234 567.89 or 1234567.50, from 192.168.10.20",
    "The card on my account is 42<4242424242>4242",
    "Put it on the card for that order: 40<0005665566>5556",
    "cards: 42<4242424242>4242,55<5555555555>4444,12/28",
    "42<42  4242  4242  >4242, or 55<55 - 5555 - 5555> - 4444, or 40<00/0566/5566>/5556",
    "Since 2024 42<42 4242 4242> 4242 is the one, and visa40<0005665566>5556 is not",
    "My card is 4 2 <4 2 4 2 4 2 4 2 4 2> 4 2 4 2",
    "Try 62<05 5000 0000 000>0 004",
    "My card has a typo: 42<42 4242 4242> 4243",
    "The phone number for the booking is (202) <555-0143>",
    "The mobile on my account is 202<5550143>, on order 2025550199",
    "Ring 202-<555-0143>x12, or 202-<555-0144>,202-<555-0145>",
    "I'm on 0770<0 900143>.",
    "Use 030/<1234567>, 0044 20 <7946 0958> or 987<65 43210>",
    "202<5550143> is my cell",
    "The card was charged for order 1234567890123456 on 01/02/2024, 10 20 30 40 50 60 70 times",
    "Hash a4242424242424242f, ratio 0.4242424242424242, years 2021 2022 2023 2024",
    "Use lodash@4.17.21 at 0.123456789, zip 02139-4307",
]


@pytest.mark.parametrize("flags", [[], ["--goal"]], ids=["scripted", "goal"])
def test_personal_data_is_masked_and_other_numbers_are_not(recorded, flags):
    def sent(text):
        return ("send_note", {"to": text.split()[-1]}, "ok")

    texts = [re.sub("[<>]", "", text) for text in PERSONAL]
    cases, _ = recorded(
        *(chat(("Hi", "Go on."), (text, sent(text), "Sent.")) for text in texts),
        chat(("Hi", "What is your mobile?"), ("8675309", "Thanks.")),
        flags=flags,
    )

    for case, marked in zip(cases, [*PERSONAL, "<8675309>"], strict=True):
        turn = case["turns"][-1]
        said = turn["goal"]["user"] if flags else turn["input"]
        pieces = re.split("[<>]", marked)
        assert re.search(".+".join(map(re.escape, pieces[::2])) + "$", said), said
        assert [piece for piece in pieces[1::2] if piece in str(case)] == []


def test_a_stand_in_for_a_card_is_a_valid_number(recorded):
    [case], _ = recorded(chat(("4242424242424242 or 378282246310005", "Noted.")))
    for number in case["turns"][0]["input"].split(" or "):
        doubled = "".join(str(int(d) * (1 + i % 2)) for i, d in enumerate(number[::-1]))
        assert sum(map(int, doubled)) % 10 == 0
