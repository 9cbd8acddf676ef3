"""The best one-to-one pairing of wants with items.

Each want is given as a bit set of the items that would satisfy it. A pairing maps the index of a
want to the index of its item. Bit sets keep a thousand by a thousand to a few milliseconds.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence


def bit_set(indexes: Iterable[int]) -> int:
    bits = 0
    for index in indexes:
        bits |= 1 << index
    return bits


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def pair_most(wants: Sequence[int], start: Mapping[int, int] | None = None) -> dict[int, int]:
    """A largest pairing. Wants that `start` pairs stay paired; then earlier wants come first."""
    item_of = dict(start or {})
    want_of = {item: want for want, item in item_of.items()}
    taken = bit_set(want_of)
    # Items from which no free item can be reached never will be, so they are searched once.
    dead = 0
    for first in range(len(wants)):
        if first in item_of:
            continue
        free, reached_from, seen = _search(wants, first, want_of, taken, dead)
        if free is None:
            dead = seen
            continue
        taken |= 1 << free
        item: int | None = free
        while item is not None:
            want = reached_from[item]
            want_of[item] = want
            item_of[want], item = item, item_of.get(want)
    return item_of


def _search(
    wants: Sequence[int], first: int, want_of: Mapping[int, int], taken: int, seen: int
) -> tuple[int | None, dict[int, int], int]:
    """Look for a chain of wants that can each move to another item, ending at a free one."""
    reached_from: dict[int, int] = {}
    queue = [first]
    for want in queue:
        if free := wants[want] & ~taken:
            item = next(members(free))
            reached_from[item] = want
            return item, reached_from, seen
        for item in members(wants[want] & ~seen):
            reached_from[item] = want
            queue.append(want_of[item])
        seen |= wants[want]
    return None, reached_from, seen


def pair_in_order(wants: Sequence[int], item_count: int) -> dict[int, int]:
    """A largest pairing in which later wants get later items: a longest common subsequence."""
    everything = (1 << item_count) - 1
    # Bit-parallel rows of the usual table: a clear bit marks where the length grows by one.
    rows = [everything]
    for want in wants:
        row = rows[-1]
        hits = row & want
        rows.append(((row + hits) | (row - hits)) & everything)

    item_of: dict[int, int] = {}
    available = everything
    for index in reversed(range(len(wants))):
        steps = ~rows[index + 1] & available
        if steps.bit_count() > (~rows[index] & available).bit_count():
            item_of[index] = item = steps.bit_length() - 1
            available = (1 << item) - 1
    return item_of
