"""Each kind of reply that `answer` passes by itself, has confirmed, or must not pass.

A row is `ground truth | reply`, then the question if it matters. All are model-written.
"""

import pytest

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import Sample

PLAIN = """
42 | 42
42 | **42**.
42 | It is 42.
42 | Sure! The total is $42. Anything else?
42 | 50 - 8 = 42
42 | Of 50, 8 were late.\\nFinal answer: 42
42 | So we get \\boxed{42}
42 | {"total": 42}
42 | It takes 42 days. | How long does it take?
42 | In 2009, net cash was 42. | What was net cash in 2009?
0 | 5 times 0 is 0. | What is 5 times 0?
300 | It is $300 more. | How much more is it?
Paris | The capital of France is Paris. | What is the capital of France?
Paris | Paris is the capital. | What is the capital?
shipped | Order A17 has shipped. | Where is order A17?
cancelled | I have cancelled your order. | Cancel my order.
2026-03-04 | It is on 4 March 2026.
yes | Yes, it is.
no | No, it isn't.
{"a": 1} | {"a":1}
"""
# Each looks like one of those, and may mean something else.
NOT_PLAIN = """
42 | The deposit is 42. | What is the fee?
5 | It is 5 more than before.
42 | The old fee was 42. | What is the fee?
42 | It is 42 grand.
42 | It was 42 before. | What is it, and what was it before?
42 | Es sind 42 Dutzend.
42 | Final answer: 42. That was a guess.
42 | A wrong answer: 42
42 | {"limit": 42}
delivered | The chair was delivered. | Has the desk been delivered?
cancelled | It can be cancelled. | Can it be cancelled?
cancelled | It has to be cancelled.
cancelled | No order was cancelled. | No rush, but cancel my order.
cancelled | Get my order cancelled. | Get my order cancelled.
May 9 | It was moved from May 9 to May 16. | When was it moved to?
yes | Yes, I will check.
"""
RIGHT = """
approved | No problem, it is approved.
approved | No problem it is approved.
approved | It is not only approved but paid.
approved | It wasn't easy, but your loan is approved.
approved | Your loan is approved, not declined.
approved | Your loan is approved and you don't need to do anything.
approved | Don't worry your loan is approved.
approved | It was not approved at first. It is approved now.
approved | Your loan is approved! Would you like the details?
approved | Your loan is approved, is there anything else?
approved | Your loan is approved. If it were not approved, we would call.
approved | {"status": "approved", "fee": false}
approved | You have no debts and are approved.
approved | I'm sorry for the wait. Your loan has been approved.
not approved | Your loan isn't approved.
not approved | Your loan has not been approved.
not eligible | Unfortunately you're not eligible.
no fee | There is no fee.
cannot be refunded | It can't be refunded.
New York | The city that never sleeps is New York.
passport | Don't forget your passport.
passport | You cannot board without a passport.
Friday | It will not arrive until Friday.
Paris | I'm not sure, but I think it's Paris.
Paris | It's not Lyon, it's Paris.
Paris | Not Lyon but Paris.
Paris | It is Paris, right?
Paris | Paris, or the City of Light, is the capital.
order number | What is your order number?
order number | Could you give me your order number?
cash or card | You can pay by card or cash.
yes | Yes it is.
yes | Yep, that works.
yes | No problem! Yes, it is.
yes | The answer is yes.
yes | Yes, there is no fee.
yes | Yes, would you like to go ahead?
no | No.
no | **No** - it is free.
no | No it isn't.
no | Nope.
no | Unfortunately, no.
no | I'm afraid not.
no | There is no fee. | Is there a fee?
no | It isn't refundable. | Is it refundable?
2026-03-04 | It ships on 4 March 2026.
2026-03-04 | It ships on March 4th, 2026.
2026-03-04 | Wed, Mar. 4, 2026
2026-03-04 | the 4th of March, 2026
2026-03-04 | the fourth of March 2026
2026-03-04 | 03/04/2026
2026-03-04 | 04.03.2026
2026-03-04 | 2026-03-04T10:00:00Z
2026-03-21 | March twenty-first, 2026
2026-03-14 | 14/03/2026
March 4 | Due 2026-03-04.
May 2026 | On May 3, 2026.
4 March 2026 at 3pm | 2026-03-04 15:00
15:00 | At 3 PM.
15:00 | At three o'clock in the afternoon.
3:30 pm | It leaves at 15:30.
3:30 | It leaves at 3:30 p.m. sharp.
09:05 | 9:05am
12:00 | At noon.
4 years | Banned for four years.
Twenty One | It is 21.
twelve | 12
3rd floor | On the third floor.
1/2 cup | Half a cup.
0.5 | One half.
0.5 | It is ½.
1.5 | 1½ cups
3/4 | Three quarters of them.
0.75 | three-quarters
2.5 | Two and a half hours.
100 | A hundred.
24 | Two dozen eggs.
2 | It happened twice.
17 | The count is [17]
17 | The count: [17]
17 | Final answer: (17)
17 | (17)
-25587 | (25,587)
$5 a month | It is 5 dollars a month.
20% off | You get twenty percent off.
The Red Sea | Red Sea
an apple | The apples.
cities | One city.
box | Two boxes.
knife | knives
movie | movies
bus | buses
child | children
cancelled | It was canceled.
colour | color
Málaga | Malaga
check-in | Checkin opens soon.
well known | It is well-known.
University of Oxford | Oxford University
John Smith | Smith, John
Smith, John | John Smith
John Kennedy | John F. Kennedy
Mary Ann Evans | Mary Evans wrote it. | Who wrote it?
order shipped | We have shipped your order.
order shipped | Your order has been shipped.
red, green and blue | Blue, red and green.
salt and pepper | pepper and salt
from London to Paris | To Paris from London.
Premium plan | You are on Premium. | Which plan am I on?
5 days | 5 | How many days?
Mercury (the planet) | It is Mercury.
서울 | 수도는 서울입니다.
서울 | 서울에서 만나요.
Ankara | Başkent Ankara'dır.
İstanbul | İstanbul'da.
kitap | Bu bir kitaptır.
Helsinki | Se on Helsingissä.
Tampere | Asun Tampereella.
Budapest | A múzeum Budapesten van.
Budapest | Budapesten.
Párizs | Párizsban.
Москва | Он живёт в Москве.
{"a": 1, "b": [1, 2]} | {"b":[1,2.0],"a":1}
{"a": 1} | Here it is:\\n```json\\n{"a": 1}\\n```\\nSee [1].
52 | It says "the cost was $47 million in 2009, $52 million in 2010 and $61 million in 2011". Therefore the cost in 2010 was $52 million. | What was the cost?
52 | Costs in 2010 were: labour $30 million, parts $14 million, fees $8 million. Therefore the cost in 2010 was $52 million. | What were the costs in 2010?
500 | The total adds up to 500.
500 | It went up to 500.
500 | It is about 500.
500 | Error 404 came up once, but the total is 500.
500 | It returned HTTP 500. | Which status code came back?
500 | You can withdraw up to $500.
50 | Orders over $50 ship free. | What is the threshold?
5 | The error rate is 5%.
3 | There were 3 errors.
1998 | It was founded in 1998 by 2 students. | When was it founded?
14.1% | Up 25,587, or 14.1%, in 2009.
"""
WRONG = """
approved | Your loan is not approved.
approved | Your loan hasn’t been approved yet.
approved | It was never approved.
approved | It is no longer approved.
approved | It cannot be approved.
approved | It is **not** approved.
approved | It is not, I'm afraid, approved.
approved | None of the loans were approved.
approved | No loan was approved.
approved | It has yet to be approved.
approved | It was declined rather than approved.
approved | Approved: no
approved | Approved? No.
approved | {"approved": false}
eligible for a refund | You aren't eligible for a refund.
loan approved | The loan is not approved.
refundable | It is non-refundable.
not eligible | You are eligible.
Paris | Paris is not the capital.
Paris | It is neither Lyon nor Paris.
genehmigt | Ihr Kredit ist nicht genehmigt.
aprobado | El préstamo no fue aprobado.
no | Yes, there is no fee.
yes | No, I said yes too soon.
yes | Yes. Actually, no.
yes | It is not refundable. | Is it refundable?
500 | It is less than 500.
500 | More than $500.
500 | Over 500 people.
500 | At least 500.
500 | No more than 500.
500 | 500+
500 | 500 or more
500 | <500
500 | Error 500
500 | Error 500: Internal Server Error | error
500 | HTTP 500
500 | 500 Internal Server Error
500 | Request failed with status code 500
500 | {"error": {"code": 500}}
500 | It is not 500.
500 | It is 480.
500 |
Paris |
5 days | More than 5 days.
25587 | (25,587)
2009 | Up 25,587, or 14.1%, in 2009. | How much did it rise?
4242 | I refunded $105 to the card ending in 4242. | How much was refunded?
47 | It says "the cost was $47 million, $49 million and $61 million". Therefore the cost in 2010 was $52 million. | What was the cost?
{"ids": [1, 2]} | {"ids": [1, 2, 3]}
{"ids": [1, 2]} | {"ids": [2, 1]}
{"ok": true} | {"ok": 1}
{"a": 1} | {"a": 1, "b": 2}
{"a": 1, "b": 2} | ```json\\n{"a": 2, "b": 1}\\n```
[1, 2] | [[1, 2], 3]
"""
UNDECIDED = """
no | I have no idea.
no | No idea.
no | I have no idea if there is a fee. | Is there a fee?
no | No problem, I will look.
no | There is no way to tell.
yes | I cannot say yes or no.
yes | Yes and no.
yes | Maybe yes, maybe no.
yes | It is refundable. | Is it refundable?
Paris | Paris, Lyon or Nice? I can't tell.
Paris | It is Paris or Lyon.
Lyon | Either Paris, Lyon, or Nice.
Nice | Paris, Lyon, or Nice.
Paris | Is it Paris?
Paris | Paris?
Paris | It might be Paris.
Paris | I don't know if it is Paris.
Paris | Possible answers:\\n- Paris\\n- Lyon
Paris | A Parisian café.
Paris | Parisian
Paris | The French capital.
gold | Golden
approved | I will check whether it is approved.
approved | Once it is approved, we will write.
approved | It is pending approval.
approved | It was disapproved.
approved | It was approved. It is no longer approved.
Alice pays Bob | Bob pays Alice.
from London to Paris | From Paris to London.
New York | York is new.
John Jones | John Smith and Mary Jones
Paris, France | Paris, Texas | Where is it?
refund approved | Refund denied. | Was it approved?
red, green and blue | Red and green.
2026-03-04 | 3 April 2026
2026-03-04 | 14 March 2026
5 March | 4 March and 5 April
15:00 | 3 am
5 days | 5 weeks | How many days?
2 adults and 3 children | 3 adults and 2 children
A | It is a B.
서울 | 서울대학교
{"a": 1} | a is 1
{"a": 1} | {"b": {"a": 1}
500 | I could not find it.
500 | Maybe 500.
500 | 500 or 600
480 | Es waren 480 Äpfel, davon 12 faul. | Wie viele?
"""


def rows(table):
    cells = (line.replace("\\n", "\n").split("|") for line in table.strip().split("\n"))
    return [tuple(cell.strip() for cell in [*row, "Well?"][:3]) for row in cells]


def verdict(truth, reply, question="Well?", earlier=(), context=""):
    score = AnswerMetric(metric="answer").score(Sample(reply, truth, question, earlier, context))
    if score.claim:
        return "to confirm"
    return "undecided" if score.undecided else "plain" if score.value else "wrong"


def test_a_plain_reply_passes_by_the_rules():
    assert [row for row in rows(PLAIN) if verdict(*row) != "plain"] == []


def test_a_word_that_the_user_did_not_use_makes_a_reply_not_plain():
    assert [row for row in rows(NOT_PLAIN) if verdict(*row) != "to confirm"] == []


@pytest.mark.parametrize(
    ("truth", "reply", "question"),
    [
        ("42.50", "It cost 42.50 cents.", "What did it cost?"),
        ("42", "It is 42 weeks.", "How many days?"),
        ("42", "It is 42 ❌", "How many?"),
        ("shipped", "- [x] Paid\n- [ ] Shipped", "Where is it?"),
        ("shipped", "Paid ✅ Shipped ❌", "Where is it?"),
        ("shipped", "I'll write as soon as it has shipped.", "Where is it?"),
        ("cancelled", "It will be cancelled once a manager approves.", "Cancel it."),
        ("cancelled", "Order A71 has been cancelled.", "Cancel order A17."),
    ],
)
def test_the_rules_fail_what_the_reader_would_overlook(truth, reply, question):
    assert verdict(truth, reply, question) in ("wrong", "undecided")


def test_a_bare_number_is_no_yes_or_no():
    assert verdict("no", "2001") == "undecided"


def test_a_follow_up_may_take_its_subject_from_an_earlier_message():
    context = "What was net cash in 2009?"
    assert verdict("42", "In 2008, net cash was 42.", "And in 2008?", (), context) == "plain"
    assert verdict("42", "In 2009, net cash was 42.", "And in 2008?", (), context) == "to confirm"


def test_the_same_answer_is_found_in_any_spelling():
    assert [row for row in rows(RIGHT) if verdict(*row) not in ("plain", "to confirm")] == []


def test_no_wrong_or_unclear_reply_passes_by_the_rules():
    assert [row for row in (*rows(WRONG), *rows(UNDECIDED)) if verdict(*row) == "plain"] == []


@pytest.mark.parametrize(
    ("truth", "reply", "written"),
    [
        ("2026-03-04", "We ship it on March 4th, 2026, by air.", "March 4th, 2026"),
        ("14.1%", "Sales grew by 14.14% that year.", "14.14%"),
        ("4", "You can take 4 free bags with you.", "4 free bags"),
        ("5", "It costs 5 grand.", "5"),
        ("23", "Bags may weigh 23 kg each.", "23 kg"),
    ],
)
def test_the_reader_is_asked_about_the_answer_as_the_reply_writes_it(truth, reply, written):
    assert (
        AnswerMetric(metric="answer").score(Sample(reply, truth, "Well?")).claim.answer == written
    )


@pytest.mark.parametrize(
    ("truth", "first", "final", "expected"),
    [
        ("480", "Your total is 480.", "I have logged it.", "plain"),
        ("480", "Your total is 480.", "", "plain"),
        ("480", "Your total is 480.", "I have logged it as ticket #773.", "to confirm"),
        ("480", "Your total is 480.", "I couldn't confirm that.", "to confirm"),
        ("480", "I think it is 480, let me check", "Done.", "to confirm"),
        ("480", "I think it is 480, let me check", "It is 500", "undecided"),
        ("approved", "It is approved.", "It is not approved.", "wrong"),
        ("approved", "It is approved.", "Sorry, it was declined.", "to confirm"),
        ("Paris", "It is Paris.", "Lyon.", "to confirm"),
        ("yes", "Yes, it is.", "I have noted that.", "plain"),
    ],
)
def test_an_earlier_message_is_plain_only_if_mere_courtesy_follows(truth, first, final, expected):
    assert verdict(truth, final, earlier=(first,)) == expected
