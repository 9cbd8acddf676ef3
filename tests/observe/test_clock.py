from datetime import UTC, datetime, timedelta, timezone

import pytest

from turngate.observe.clock import Period, mask_present

MORNING = datetime(2031, 3, 7, 9, 5, 8, 120_450, tzinfo=UTC)
EVENING = datetime(2032, 11, 22, 21, 47, 31, 999_001, tzinfo=UTC)
TOKYO = timezone(timedelta(hours=9))
FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%f+00:00",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%A, %B %d, %Y",
    "%A, %B %d, %Y at %I:%M %p",
    "%a %b %d %Y %H:%M:%S GMT+0000",
    "%Y-%m-%d (%A)",
    "%H:%M",
    "%I:%M %p",
    "%H:%M:%S",
]


def masked(text, now):
    return mask_present(text, [Period(now.timestamp() - 2, now.timestamp() + 0.01)])


def prompt(form, now, zone=UTC):
    return masked(f"You help.\\nIt is {now.astimezone(zone).strftime(form)}. Be brief.", now)


@pytest.mark.parametrize("form", FORMATS)
def test_a_prompt_with_the_present_is_the_same_on_another_day(form):
    assert prompt(form, MORNING) == prompt(form, EVENING)


def test_no_two_formats_are_the_same():
    assert len({prompt(form, MORNING) for form in FORMATS}) == len(FORMATS)


def test_the_zone_shows():
    form = "%Y-%m-%d %H:%M"

    assert prompt(form, MORNING, TOKYO) == prompt(form, EVENING, TOKYO) != prompt(form, EVENING)


def test_a_swap_of_day_and_month_shows_even_from_a_day_on_which_they_are_equal():
    equal = MORNING.replace(day=3)

    assert prompt("%d/%m/%Y", equal) not in (prompt(f, MORNING) for f in ("%d/%m/%Y", "%m/%d/%Y"))


def test_seconds_since_the_epoch_are_masked_too():
    texts = {masked(f"at {int(now.timestamp())}", now) for now in (MORNING, EVENING)}

    assert len(texts) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Deliver on 2031-03-08.",
        "Ordered on 2030-03-07.",
        "We open at 09:00 and close at 17:05.",
        "Your slot is 2031-03-07 09:11.",
        "Monday, March 7, 2031",
        "Order 20310307 costs 2031.",
        "The offset is +09:05.",
    ],
)
def test_any_other_date_or_time_stays(text):
    assert masked(text, MORNING) == text
