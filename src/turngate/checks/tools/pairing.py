"""Pairs wants with items, one to one. Each want is the set of the items that would satisfy it.

A pairing maps the index of a want to its item.
"""

from collections.abc import Mapping, Sequence, Set


def pair_most(wants: Sequence[Set[int]], start: Mapping[int, int] | None = None) -> dict[int, int]:
    """A largest pairing. Wants that `start` pairs stay paired; then earlier wants come first."""
    item_of = dict(start or {})
    want_of = {item: want for want, item in item_of.items()}
    for first in range(len(wants)):
        if first not in item_of:
            item, reached_from = _augmenting_path(wants, first, want_of)
            while item is not None:
                want_of[item] = want = reached_from[item]
                item_of[want], item = item, item_of.get(want)
    return item_of


def _augmenting_path(
    wants: Sequence[Set[int]], first: int, want_of: Mapping[int, int]
) -> tuple[int | None, dict[int, int]]:
    """Looks for a chain of wants that can each move to another item, ending at a free one."""
    reached_from: dict[int, int] = {}
    queue = [first]
    for want in queue:
        if free := wants[want] - want_of.keys():
            return min(free), {**reached_from, min(free): want}
        for item in sorted(wants[want] - reached_from.keys()):
            reached_from[item] = want
            queue.append(want_of[item])
    return None, reached_from


def pair_in_order(wants: Sequence[Set[int]], item_count: int) -> dict[int, int]:
    """A largest pairing in which later wants get later items: a longest common subsequence."""
    # `lengths[w][i]` is the most pairs among the first w wants and the first i items.
    lengths = [[0] * (item_count + 1)]
    for want in wants:
        above, row = lengths[-1], [0]
        for item in range(item_count):
            row.append(above[item] + 1 if item in want else max(above[item + 1], row[item]))
        lengths.append(row)

    item_of, end = {}, item_count
    for index in reversed(range(len(wants))):
        row = lengths[index + 1]
        if row[end] > lengths[index][end]:
            item_of[index] = end = row.index(row[end]) - 1
    return item_of
