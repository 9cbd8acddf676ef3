"""The retry policy, on a clock that jumps."""

import asyncio
from itertools import pairwise

import pytest

from tests.fakes.virtual_time import run_in_virtual_time
from turngate.errors import NoReply
from turngate.net.retry import AttemptFailed, RetryPolicy, retry_after
from turngate.text import excerpt

HANG = object()
OVERLOADED = AttemptFailed("outage", "overloaded", retry=True)
REFUSED = AttemptFailed("outage", "refused", retry=True, endpoint_wide=True)
BAD_KEY = AttemptFailed("outage", "bad key", endpoint_wide=True)


def now():
    return asyncio.get_running_loop().time()


def simulate(behave, cases=("a",), concurrency=1, timeout=120, max_retries=None):
    """Each case's outcome, the time of each attempt, and the time at the end."""
    policy, attempts, outcomes = RetryPolicy("the server", max_retries), [], []

    async def attempt(case):
        attempts.append(now())
        outcome = behave(case, len(attempts))
        await asyncio.sleep(1e6 if outcome is HANG else 0.01)
        if isinstance(outcome, AttemptFailed):
            raise outcome
        return "ok"

    async def request(case):
        try:
            return await policy.run(lambda: attempt(case), deadline=now() + timeout, case=case)
        except NoReply as fault:
            return f"{fault.kind}: {fault.message}"

    async def slot(queue):
        for case in queue:
            outcomes.append(await request(case))

    async def main():
        queue = iter(cases)
        await asyncio.gather(*(slot(queue) for _ in range(concurrency)))
        return now()

    return outcomes, attempts, run_in_virtual_time(main())


def many(count):
    return [f"case-{number}" for number in range(count)]


def test_waits_double_with_jitter_and_end_after_three_retries():
    outcomes, attempts, _ = simulate(lambda *_: OVERLOADED)
    assert outcomes == ["outage: overloaded (tried 4 times)"]
    for (earlier, later), longest in zip(pairwise(attempts), (0.5, 1, 2), strict=True):
        assert longest / 2 <= later - earlier - 0.01 <= longest
    assert simulate(lambda *_: OVERLOADED)[1] != attempts


def test_a_rate_limit_gets_more_patience():
    limited = AttemptFailed("outage", "slow down", retry=True, rate_limit=True)
    assert simulate(lambda _, n: limited if n <= 8 else None)[0] == ["ok"]


@pytest.mark.parametrize("max_retries", [0, 6])
def test_max_retries_replaces_the_default(max_retries):
    assert len(simulate(lambda *_: OVERLOADED, max_retries=max_retries)[1]) == max_retries + 1


def test_the_wait_that_the_server_asks_for_is_kept():
    asked = AttemptFailed("outage", "later", retry=True, wait=40)
    outcomes, attempts, _ = simulate(lambda _, n: asked if n == 1 else None)
    assert outcomes == ["ok"]
    assert 40 <= attempts[1] <= 45


def test_a_wait_past_the_deadline_is_not_begun():
    outcomes, _, end = simulate(lambda *_: AttemptFailed("outage", "later", retry=True, wait=600))
    assert outcomes == ["outage: later (it asks to wait 600 s, which is past the timeout)"]
    assert end < 1


def test_a_wait_that_only_just_fits_is_not_lost_to_jitter():
    asked = AttemptFailed("outage", "later", retry=True, wait=59)
    for _ in range(20):
        assert simulate(lambda _, n: asked if n == 1 else None, timeout=60)[0] == ["ok"]


def test_a_hang_is_a_timeout_unless_an_outage_used_the_time_up():
    outcomes, _, end = simulate(lambda *_: HANG)
    assert outcomes == ["timeout: the server did not answer in time"]
    assert 119 < end < 120
    assert simulate(lambda _, n: OVERLOADED if n == 1 else HANG)[0][0].startswith(
        "outage: overloaded"
    )


def test_a_bad_key_stops_the_whole_run_after_three_requests():
    outcomes, attempts, _ = simulate(lambda *_: BAD_KEY, many(500))
    assert len(attempts) == 3
    assert outcomes[-1] == "outage: not sent, since earlier requests kept failing: bad key"


@pytest.mark.parametrize(
    ("failure", "most_attempts", "most_seconds"),
    [(REFUSED, 30, 8), (OVERLOADED, 50, 12), (HANG, 12, 361)],
)
def test_an_endpoint_that_is_plainly_down_stops_the_run_fast(failure, most_attempts, most_seconds):
    outcomes, attempts, end = simulate(lambda *_: failure, many(500), concurrency=4)
    assert len(outcomes) == 500
    assert len(attempts) <= most_attempts
    assert end <= most_seconds


def test_conversations_wait_for_an_endpoint_that_is_only_restarting():
    outcomes, _, _ = simulate(lambda *_: REFUSED if 0.1 < now() < 14 else None, many(500), 4)
    assert outcomes.count("ok") >= 494


def test_an_endpoint_that_dies_midway_holds_the_run_up_only_briefly():
    _, attempts, end = simulate(lambda _, n: REFUSED if n > 10 else None, many(500), 4)
    assert end < 25
    assert len(attempts) < 60


def test_an_endpoint_that_was_given_up_is_used_again_once_it_is_back():
    async def main():
        policy = RetryPolicy("the server")

        async def attempt():
            if now() < 60:
                raise BAD_KEY
            return "ok"

        def request():
            return policy.run(attempt, deadline=now() + 10, case="a")

        early = await asyncio.gather(*(request() for _ in range(9)), return_exceptions=True)
        assert "not sent" in str(early[-1])
        await asyncio.sleep(60)
        return [await request(), await request()]

    assert run_in_virtual_time(main()) == ["ok", "ok"]


def test_hanging_conversations_that_fill_every_slot_do_not_stop_the_others():
    cases = ["first", *(f"hang-{n}" for n in range(16)), *many(50)]
    outcomes, _, _ = simulate(
        lambda case, _: HANG if "hang" in case else None, cases, concurrency=16
    )
    assert outcomes.count("ok") == 51


def test_confirming_trials_that_hang_stay_timeouts():
    hanging = [f"hang-{number}" for number in range(8)]
    first_pass = [case for pair in zip(hanging, many(8), strict=True) for case in pair]
    outcomes, _, _ = simulate(
        lambda case, _: HANG if "hang" in case else None, first_pass + hanging * 3
    )
    assert {outcome.partition(":")[0] for outcome in outcomes[16:]} == {"timeout"}


def test_the_agents_own_failures_never_stop_the_run():
    outcomes, attempts, _ = simulate(lambda *_: AttemptFailed("crash", "bad schema"), many(50))
    assert (set(outcomes), len(attempts)) == ({"crash: bad schema"}, 50)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": "-3"}, 0),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        (
            {
                "Retry-After": "Wed, 21 Oct 2015 07:28:30 GMT",
                "Date": "Wed, 21 Oct 2015 07:28:00 GMT",
            },
            30,
        ),
        ({"Retry-After": "Wed Oct 21 07:28:30 2015"}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_as_seconds_or_as_a_date(headers, seconds):
    assert retry_after(headers) == seconds


def test_an_excerpt_never_ends_in_half_a_key():
    assert excerpt("word " * 58 + "sk-" + "s" * 40) == "word " * 58 + "…"
