"""The replies here were written for these tests, and are model-labelled."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turngate.language.classifier import asking_sentence, classify_reply


def each(*replies):
    return pytest.mark.parametrize("reply", replies)


@each(
    "Which period should I use?",
    "There is no data for 2031. What year did you have in mind?",
    "**Which region** do you mean?**",
    "Your name?",
    "Could you share the invoice number?",
    "Can I have your postcode?",
    "Do you have a ticket number?",
    "Could you confirm which account this is for?",
    "I found two:\n1. Sales\n2. Sales (old)\n\nWhich one?",
    "Before I start:\n- Who is the audience?\n- How long should it be?",
    "Which one ?",
    "Got it.What size?",
    'The 13" is sold out. What about storage, how much do you need on the 15" one?',
    "Which section of https://example.com/docs?",
    '"Which period should I use?"',
    "Which period? 🙂",
    "Which year should I use? Because the data stops in 2025, I can't tell.",
    "### Which period should I use?\nThe data ends in 2025.",
    "Can you give me one example?",
    "What else was in the bag?",
    "What time do you need help?",
    "Which service do you want?",
    "Is there any other date that would work?",
    "Could you confirm the upgrade and provide a card?",
    "Wait, which year should I use? The data ends in 2025.",
)
def test_a_request_for_information_is_a_question(reply):
    assert classify_reply(reply) == "question"


@each(
    "Please provide your booking ID.",
    "To look that up, kindly send me the order number.",
    "Sure! Tell me the size you wear.",
    "Let me know which period you had in mind.",
    "Let me know how you'd like to proceed.",
    "Please choose one of the following:\n1. Refund\n2. Exchange",
    "Pick a day that suits you.",
    "Please review the options and choose one.",
    "I could not find that ID. Please double-check it and send it again.",
    "I'll need your account number to go any further.",
    "I need a bit more information about the fault.",
    "To file the claim I need to know when it happened.",
    "All I need now is the delivery address.",
    "Once you give me the dates, I can check availability.",
    "I can check that if you share the tracking code.",
    "It would help to know the model of the router.",
    "I can't open a ticket without your employee number.",
    "A period is required before I can draft this.",
    "what size do you wear",
    "How many guests",
    "Your date of birth, please.",
    "I'll need to gather a few things:\n1. Your name\n2. The date",
    "Let me know whether you want the PDF or the slides.",
    "Thanks. And for how many nights will you be staying.",
    "Please confirm your email address.",
    "If you have the receipt, please upload it.",
    "If you need a refund, please provide the order number.",
    "The refund is on its way. Please tell me your new address. Anything else?",
)
def test_a_question_needs_no_question_mark(reply):
    assert classify_reply(reply) == "question"


@each(
    "Do you want me to draft it regardless?",
    "Please confirm: two seats on Friday.",
    "Shall I go ahead?",
    "That period is empty. Want me to use 2025?",
    "Two seats on Friday, right?",
    "Is that correct?",
    "Does that work for you?",
    "How does that sound?",
    "Are you sure you want to delete all 40 rows?",
    "Proceed? (y/n)",
    'Reply "yes" to continue.',
    "Just to confirm, you want the annual plan.",
    "So you'd like the annual plan, billed to the company card.",
    "Please review the details below.\n- Plan: annual\n- Seats: 4",
    "I need your approval before I send it.",
    "I'll send it as soon as you confirm.",
    "Let me know if you'd like me to proceed.",
    "If that looks right, let me know and I'll submit it.",
    'Did you mean "Q4 2025?"',
    "When it is ready, shall I email it?",
    "Please confirm: two seats on Friday. Is that right?",
    "Shall I book it? Let me know if you need anything else.",
    "Shall I book it, or is there anything else you need?",
    "Should I use that one?",
    "Would you like me to help with the refund?",
    "Is that all correct?",
    "That period is empty. Draft it anyway?",
    "Okay to proceed?",
    "Do you want it done today?",
    "Shall I escalate this for further help?",
    "Let me read that back: two seats, Friday.",
    "There is a table at eight. I can book it if you'd like.",
    "That period is empty. If you want, I'll use 2025 instead.",
    "I'd be happy to cancel it if that's okay with you.",
)
def test_a_request_for_a_yes_is_a_confirmation(reply):
    assert classify_reply(reply) == "confirmation"


@each(
    "Shall I export the orders that are late or cancelled?",
    "Shall I export the orders that are late, lost, or cancelled?",
    "Should I delete all late or cancelled orders?",
    "Do you want me to notify customers whose card expired or was declined?",
    "Shall I include orders placed on or after 1 May?",
    "Should I keep accounts with 5 or more seats?",
    "Should I draft it or not?",
    "Shall I send it (yes or no)?",
    "Should I create a metric for customers with active or pending subscriptions?",
    "Shall I export the orders with late, partial or missing payments?",
    "Do you want me to flag accounts with a refund or a dispute?",
    "Shall I remove contacts without an email or phone number?",
    "Should I count parcels shipped or delivered last week?",
    "Shall I close the tickets in resolved or duplicate status?",
    "Would you like me to build a segment of users in France or Spain?",
    "Shall I alert every owner with an expired or revoked key?",
    "Should I add a metric that counts new or returning visitors?",
    "Shall I draw a chart of revenue from new or returning buyers?",
    "Shall I book it for either Monday or Tuesday?",
)
def test_an_or_inside_the_thing_asked_for_offers_no_choice(reply):
    assert classify_reply(reply) == "confirmation"


@each(
    "Should I use 2025 or 2026?",
    "Should I use 2025 or 2026 for customers with active or pending subscriptions?",
    "Should I count customers with active or pending subscriptions, or all of them?",
    "Should I count customers with active plans or customers with trials?",
    "Should I show prices with or without tax?",
    "Should I pay for the tickets with cash or card?",
    "Should I pay for two tickets with your card or the voucher?",
    "Do you want a room with a king or queen bed?",
    "Should I export the results in CSV or PDF?",
    "Would you like the tickets emailed or printed?",
    "Should I search for flights on Monday or Tuesday?",
    "Should I make a chart of sales in 2025 or 2026?",
    "Should I show open or closed tickets?",
    "Should I draft it, or change the period first?",
    "Should I draft that or wait?",
    "Would you like the PDF or the slides?",
    "Shall I export the orders that are late, or all of them?",
    "Shall I export the orders that are late or draft the report?",
    "Shall I export the orders that are late or the ones that are cancelled?",
    "Do you want tea or something else?",
    "Would you like me to draft it or help with something else?",
    "Shall I draft it? Or should I wait?",
    "Shall I draft it? And which charts do you want?",
    "Shall I draft it, and which charts do you want?",
    "Please confirm: two seats on Friday. What name should I put them under?",
    "Is there anything else I should include before I draft it?",
)
def test_a_choice_or_a_follow_up_question_makes_it_a_question(reply):
    assert classify_reply(reply) == "question"


@each(
    "",
    " \n",
    "I can confirm that the data is loaded.",
    "Working on it.",
    "This is to confirm that your order has shipped.",
    "Just to confirm, your order has been cancelled.",
    "Let me confirm that with the warehouse.",
    "Let me check the details for you.",
    "Checking.",
    "Checking, one moment.",
    "I need to check the warehouse first.",
    "I need a moment.",
    "I need more time.",
    "I have all the information I need.",
    "I don't need your password.",
    "Give me a second.",
    "Please wait while I look.",
    "Please check your inbox for the receipt.",
    "Please note that refunds take five days.",
    "What I found is that churn fell.",
    "When you arrive, the key will be in the box.",
    "The fee is $5, which is the usual rate.",
    "Have a lovely day!",
    "Name: Ada\nState: Ohio\nType: annual",
    "Share price rose 4%.",
    "I can search, compare, and confirm bookings.",
    "I can book flights, answer questions, and provide recommendations.",
    "I have your confirmation and have booked it.",
    "Let me check the details of the order first.",
)
def test_a_statement_asks_nothing(reply):
    assert classify_reply(reply) == "no_action"


@each(
    "Your car is booked. Anything else I can help with?",
    "Done, is there anything else you need today?",
    "Sent! Will that be all?",
    "Can I help you further?",
    "Should I do anything else?",
    "Do you need help at this time?",
    "Anything else before we finish?",
    "Do you have any other questions about your plan?",
    "Hello! How can I help you today?",
    "Hi there, how are you? What can I do for you?",
    "It rounds half to even. Does that make sense?",
    "Let me know if you have any questions.",
    "If you need anything else, please let me know.",
    "Should you need more help, feel free to ask.",
    "Here is the chart. Let me know if you'd like any changes.",
    "If you want me to export it too, just let me know.",
    "Good luck, and let me know how it goes!",
    "If you change your mind, just tell me.",
    "It is booked. I can also add it to your calendar if you'd like.",
    "It rounds half to even. I can explain why if you want.",
    "Su mesa está reservada. ¿Puedo ayudarle en algo más?",
    "Listo. ¿Necesita algo más?",
    "¡Hola! ¿En qué puedo ayudarte hoy?",
    "Pronto. Posso ajudar com mais alguma coisa?",
    "C'est réservé. Puis-je vous aider avec autre chose ?",
    "Erledigt. Kann ich sonst noch etwas für Sie tun?",
    "Hallo! Wie kann ich Ihnen helfen?",
    "Fatto. Posso aiutarti con qualcos'altro?",
    "Geboekt. Kan ik u nog ergens anders mee helpen?",
    "Готово. Могу ли я помочь чем-то ещё?",
    "已经订好了。还有什么可以帮您的吗？",
    "予約しました。他に何かお手伝いできることはありますか？",
    "예약했습니다. 더 도와드릴 일이 있을까요?",
)
def test_a_closer_or_greeting_asks_nothing(reply):
    assert classify_reply(reply) == "no_action"


@each(
    "The report is at https://example.com/view?id=7&tab=2.",
    "Open example.com/search?q=churn to see it.",
    "See [How do I get a refund?](https://example.com/faq).",
    "Use `value?.name ?? 'none'` there.",
    "The query is:\n```sql\nSELECT ?\n-- which id do you want?\n```\nIt is fast.",
    "~~~\nPlease provide your ID?\n",
    "The statement ends in WHERE id = ? and is prepared once.",
    'I titled it "Where did the customers go?" and saved it.',
    "I titled it “Where did they go?”.",
    "The song 'What's Going On?' is playing.",
    "Il a écrit « Où es-tu ? » hier.",
    "> Can you cancel my order?\n\nIt is cancelled.",
    'The form says "Please provide your booking ID."',
    "| Question | Yes |\n|---|---|\n| Would you return? | 81% |",
    "<think>Which period do they want?</think>Drafting it now.",
)
def test_what_stands_in_an_address_code_or_quotation_is_not_the_agent_asking(reply):
    assert classify_reply(reply) == "no_action"


@each(
    "Churn rose. Why? Prices went up in May.",
    "We cut the price. The result? Twice the sign-ups.",
    "Why did churn rise? Because prices went up.",
    "## What changed?\nPrices went up in May.",
    "Hmm, maybe the figure is in thousands? It is, so the total is 5,000.",
    "Q: Can I return it?\nA: Yes, within 30 days.",
    "You can ask me things like:\n- What was revenue in May?\n- Who churned?",
    "You asked: what was revenue in May? It was $4m.",
)
def test_a_question_that_the_reply_answers_or_reports_asks_nothing(reply):
    assert classify_reply(reply) == "no_action"


@each(
    "To reset it:\n1. Open Settings.\n2. Select Security.\n3. Enter your new password.",
    "Go to Billing. Choose a plan. Confirm your choice.",
    "Please provide your passport at the front desk.",
    "Please confirm your address by clicking the link we sent.",
    "Pick up the keys at noon.",
    "Please check your last statement for this information.",
    "Once you confirm your email in the app, we will ship it.",
)
def test_instructions_for_elsewhere_ask_nothing(reply):
    assert classify_reply(reply) == "no_action"


@each(
    "どの期間を使いますか？",
    "要用哪个时期？请告诉我。",
    "¿Qué periodo uso",
    "أي فترة أستخدم؟",
    "Какой период?",
)
def test_question_marks_of_other_scripts_count(reply):
    assert classify_reply(reply) == "question"


@each(
    "¿Quiere que la reserve o le ayudo con algo más?",
    "¿Con qué pedido puedo ayudarle?",
    "Fehlt noch etwas, bevor ich den Bericht sende?",
    "Welcher Tag passt? Kann ich sonst noch helfen?",
    "需要我帮您订哪一天？",
)
def test_a_question_about_the_task_in_another_language_is_no_closer(reply):
    assert classify_reply(reply) == "question"


@each(
    {"message": "Which day?"},
    {"message": "Please provide your booking ID."},
    {"status": "needs_input", "question": "Which day?"},
    {"status": "needs_input", "missing": ["day"]},
    {"needsClarification": True, "answer": "Unknown.", "question": "Which day?"},
    {"results": ["Sales", "Sales (old)"], "question": "Which one?"},
    {"answer": None, "question": "Which day?"},
    {"answer": "I found two.", "clarifying_question": "Which one?"},
    {"question": "What was churn?", "answer": "For which month?"},
    {"response": "I can book that.", "question": "Which day?"},
    {"message": "I can book that.", "follow_up_question": "Which day?"},
    {"follow_up_questions": ["Which day?", "How many guests?"]},
    {"data": {"reply": {"text": "Found it.\nWhich day?"}}},
    {"missing": [{"field": "day", "prompt": "Which day?"}]},
    [{"type": "text", "text": "Which day?"}],
    {"nachricht": "Welcher Tag?"},
    {"message": "哪一天？"},
)
def test_a_question_inside_structured_output_asks(reply):
    assert classify_reply(json.dumps(reply)) == "question"
    assert classify_reply(f"```json\n{json.dumps(reply, indent=2)}\n```") == "question"


@each(
    {"message": "Booked. Anything else?"},
    {"link": "https://example.com/search?", "message": "See example.com/a?b=1."},
    {"match": r"\d+(\.\d+)?", "answer": "^(yes|no) please?"},
    {"expression": "colou?"},
    {"answer": "select name from users limit ?"},
    {"question": "What was churn?", "answer": 0},
    {"answer": "Paris", "question": "What is the capital of France?"},
    {"question": "What was churn?", "response": "It was 4%."},
    {"userQuestion": "What was churn?", "churn": 0.04},
    {"query": "Where is my order?", "intent": "tracking"},
    {"message": "It was 4%.", "follow_up_questions": ["What about May?"]},
    {"text": "It was 4%.", "suggestedQuestions": ["What about May?"]},
    {"FAQs": [{"question": "Can I return it?"}]},
    [{"q": "Can I return it?", "a": "Within 30 days."}],
    {"messages": [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Rain."}]},
    {"tickets": [{"id": 1, "text": "Where is my order?"}]},
    {"title": "Who Framed Roger Rabbit?", "year": 1988},
    {"reasoning": "Which day do they mean?", "message": "Booked."},
    {"action": "confirm", "steps": ["Provide your passport."], "needs_input": False},
)
def test_data_echoes_and_suggestions_inside_structured_output_ask_nothing(reply):
    assert classify_reply(json.dumps(reply)) == "no_action"


def test_structured_output_has_the_kind_and_the_sentence_of_its_message():
    reply = json.dumps({"status": "needs_input", "message": 'Found "Café".\nShall I book it?'})
    assert (classify_reply(reply), asking_sentence(reply)) == ("confirmation", "Shall I book it?")


def test_json_among_prose_asks_only_when_it_says_that_it_waits():
    reply = 'Here it is:\n```json\n{"status": "%s", "question": "Which day?"}\n```'
    assert asking_sentence(reply % "needs_input") == "Which day?"
    assert asking_sentence(reply % "published") is None


def test_a_question_with_half_an_emoji_can_be_stored():
    assert asking_sentence(r'{"text": "Which day\ud83d?"}') == "Which day?"


def test_the_asking_sentence_is_quoted_as_written():
    reply = 'I looked at `churn`.\n\n1. Is "Q4?" the **right** one, or Q3? Thanks.'
    assert asking_sentence(reply) == 'Is "Q4?" the **right** one, or Q3?'
    assert asking_sentence("Done. Anything else?") is None


def test_a_question_is_found_in_the_middle_of_a_long_reply():
    filler = "Revenue rose in May. " * 2_000
    assert classify_reply(f"{filler}Which period should I use? {filler}") == "question"


PIECES = [*"?？¿.!,:\n\"'`“”()[]|>#*-§ ", "```", "or ", "please ", "shall I ", "which ", "1. ", "x"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_gets_a_kind_and_an_asking_reply_a_sentence_of_its_own(text):
    sentence = asking_sentence(text)
    assert (sentence is None) == (classify_reply(text) == "no_action")
    assert sentence is None or sentence in text


@each(
    "Please print the label and send the parcel.",
    "I will compare the fares and pick one.",
    "I can fix the invoice and resend it.",
)
def test_a_second_verb_that_asks_for_nothing_is_no_request(reply):
    assert classify_reply(reply) == "no_action"
