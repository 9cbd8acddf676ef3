from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turngate.language.numbers import find_numbers, parse_number


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("25587", "25587"),
        ("+25,587.50", "25587.5"),
        ("−5", "-5"),
        ("-$5", "-5"),
        ("$-5", "-5"),
        ("($5)", "-5"),
        ("$(1,200)", "-1200"),
        ("(5)%", "-0.05"),
        ("negative 5", "-5"),
        (".5", "0.5"),
        ("1 234 567", "1234567"),
        ("1'234.5", "1234.5"),
        ("1_000", "1000"),
        ("12,34,567", "1234567"),
        ("1.234.567", "1234567"),
        ("1.234,56", "1234.56"),
        ("1.234", "1.234"),
        ("1,234", "1234"),
        ("0,125", "0.125"),
        ("14,1 %", "0.141"),
        ("14 per cent", "0.14"),
        ("１４．５％", "0.145"),
        ("٢٥", "25"),
        ("1e-07", "0.0000001"),
        ("2 × 10^(-3)", "0.002"),
        ("3/4", "0.75"),
        ("-1 1/2", "-1.5"),
        ("US$2.5 Billion", "2500000000"),
        ("£3m", "3000000"),
        ("12k", "12000"),
        ("3万", "30000"),
        ("Rs. 5 lakh", "500000"),
        ("25 €", "25"),
    ],
)
def test_a_number_is_read_as_it_is_written(text, quantity):
    number = parse_number(text)
    assert number.value * number.factor == Fraction(quantity)


@pytest.mark.parametrize(
    "text",
    [
        *["", "-", "$", "NaN", "inf", "²", "5 apples", "5m", "5 6", "1/0", "1e9999", "--5"],
        *["2026-01-01", "12/31/2009", "12:30", "1.2.3", "1,2,3", "A12", "9" * 5000],
    ],
    ids=lambda text: text[:12],
)
def test_other_text_is_no_number(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5-3", [5, 3]),
        ("5 - 3", [5, 3]),
        ("5%-3%", [5, 3]),
        ("(5)-3", [5, 3]),
        ("x=-3", [-3]),
        ("COVID-19", [19]),
        ("ends at 5. Then 6, or 7.", [5, 6, 7]),
        ("Q3 of FY2009", []),
        ("In 2008 181,001", [2008, 181001]),
    ],
)
def test_a_dash_or_a_stop_between_numbers_belongs_to_neither(text, values):
    assert [number.value for number in find_numbers(text)] == values


decimals = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(-(10**15), 10**15),
    st.integers(0, 6),
)


@given(
    decimals,
    st.sampled_from(["", ",", "'", "\u00a0", "\u202f"]),
    st.sampled_from(["", "$", "€", "USD "]),
    st.sampled_from(["-{}{}", "−{}{}", "{}-{}", "({}{})"]),
)
def test_a_number_survives_any_formatting(value, separator, currency, negative):
    digits = f"{abs(value):,f}".replace(",", separator)
    number = parse_number(negative.format(currency, digits) if value < 0 else currency + digits)
    places = -value.as_tuple().exponent
    assert number.value == Fraction(value)
    assert number.step == (Fraction(1, 10**places) if places else 0)
    assert bool(number.currency) == bool(currency)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_is_read_as_python_prints_it(value):
    assert float(parse_number(repr(value)).value) == value


@given(st.lists(decimals, max_size=6), st.sampled_from([", ", " and ", "; ", "\n", " | "]))
def test_numbers_in_a_row_are_all_found(values, separator):
    text = separator.join(f"{value:,f}" for value in values)
    assert [number.value for number in find_numbers(text)] == list(map(Fraction, values))


@given(st.text("0123456789.,-−$%()/e× ^'kM٣") | st.text())
def test_what_is_found_stands_in_the_text_in_order(text):
    end = 0
    for number in find_numbers(text):
        assert end <= number.start < number.end
        assert text[number.start : number.end] == number.text
        end = number.end


@given(st.from_regex(r"-?\$?[0-9][0-9,]{0,9}(\.[0-9]{1,4})?%?", fullmatch=True))
def test_a_number_alone_is_read_as_it_is_within_a_text(text):
    within = [number for number in find_numbers(text) if number.text == text]
    assert parse_number(text) == next(iter(within), None)
