from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from turngate.checks.tools.pairing import pair_in_order, pair_most

ITEMS = 6
SPARSE = st.sets(st.integers(0, ITEMS - 1), max_size=3).map(lambda s: sum(1 << i for i in s))
WANTS = st.lists(SPARSE, max_size=7)


def largest_by_trying_everything(wants, *, in_order):
    @cache
    def best(index, used):
        if index == len(wants):
            return 0
        first = used.bit_length() if in_order else 0
        free = [i for i in range(first, ITEMS) if (wants[index] & ~used) >> i & 1]
        return max([best(index + 1, used), *(1 + best(index + 1, used | 1 << i) for i in free)])

    return best(0, 0)


def is_a_pairing(pairs, wants):
    distinct = len(set(pairs.values())) == len(pairs)
    return distinct and all(wants[want] >> item & 1 for want, item in pairs.items())


@settings(max_examples=300)
@given(WANTS)
def test_no_pairing_is_larger_wherever_the_search_starts(wants):
    start = pair_in_order(wants, ITEMS)
    for pairs in (pair_most(wants), pair_most(wants, start)):
        assert is_a_pairing(pairs, wants)
        assert len(pairs) == largest_by_trying_everything(wants, in_order=False)
    assert start.keys() <= pairs.keys()


@settings(max_examples=300)
@given(WANTS)
def test_no_pairing_that_keeps_the_order_is_larger(wants):
    pairs = pair_in_order(wants, ITEMS)
    items = [item for _, item in sorted(pairs.items())]
    assert is_a_pairing(pairs, wants)
    assert items == sorted(items)
    assert len(pairs) == largest_by_trying_everything(wants, in_order=True)


def test_a_chain_of_a_thousand_moves_is_followed_to_its_end():
    wants = [0b11 << item for item in range(1_000)] + [0b1]
    assert len(pair_most(wants)) == 1_001
