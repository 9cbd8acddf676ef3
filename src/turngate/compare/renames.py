"""Finds each conversation in the baseline, whatever it is called now."""

from collections import Counter, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from operator import attrgetter

from turngate.compare.alignment import MOST_CANDIDATES, likeness, trigrams
from turngate.compare.sides import TURN_CONTENT, Side

_REWORDED = 0.6
_INPUT_AND_ANSWER = attrgetter("input", "ground_truth")

# How well a conversation of the head fits one of the baseline, and their names.
_Candidate = tuple[float, str, str]


def match_cases(
    base: Mapping[str, Side], head: Mapping[str, Side], unedited: Container[str]
) -> dict[str, str]:
    """The baseline's name for each conversation that it has. Order plays no part."""
    found = {
        name: name
        for name, side in head.items()
        if name in unedited or (name in base and _script(base[name]) == _script(side))
    }
    if len(found) in (len(base), len(head)):
        return found
    matching = _Matching(base, head, found)
    # Before names, so that two cases which swapped or shifted their names are still told apart.
    matching.equal(_definition)
    matching.equal(_script)
    matching.equal(lambda side: side.name)
    matching.equal(_inputs)
    matching.best_first(_sharing_turns(base.values(), matching.old, matching.new))
    matching.best_first(_reworded(matching.old, matching.new))
    return found


class _Matching:
    def __init__(
        self, base: Mapping[str, Side], head: Mapping[str, Side], found: dict[str, str]
    ) -> None:
        self._found = found
        self.old = {name: base[name] for name in sorted(base.keys() - found.keys())}
        self.new = {name: head[name] for name in sorted(head.keys() - found.keys())}

    def equal(self, key: Callable[[Side], Hashable]) -> None:
        waiting = _grouped(self.old.values(), key)
        for side in list(self.new.values()):
            if candidates := waiting.get(key(side)):
                self._pair(side.name, candidates.popleft().name)

    def best_first(self, candidates: Iterable[_Candidate]) -> None:
        for _, name, base_name in sorted(candidates, reverse=True):
            if name in self.new and base_name in self.old:
                self._pair(name, base_name)

    def _pair(self, name: str, base_name: str) -> None:
        self._found[name] = base_name
        del self.new[name], self.old[base_name]


def _script(side: Side) -> Hashable:
    return tuple(map(_INPUT_AND_ANSWER, side.turns))


def _definition(side: Side) -> Hashable:
    """Tells apart cases that say the same words in different settings."""
    return repr([side.case and side.case.user_context, *map(TURN_CONTENT, side.turns)])


def _inputs(side: Side) -> tuple[str, ...]:
    return tuple(turn.input for turn in side.turns)


def _answers(side: Side) -> Hashable:
    return tuple(turn.ground_truth for turn in side.turns)


def _grouped(sides: Iterable[Side], key: Callable[[Side], Hashable]) -> dict[Hashable, deque[Side]]:
    groups: dict[Hashable, deque[Side]] = {}
    for side in sides:
        groups.setdefault(key(side), deque()).append(side)
    return groups


def _marks(side: Side) -> set[Hashable]:
    marks: set[Hashable] = set(_inputs(side))
    marks.update((turn.input, turn.ground_truth) for turn in side.turns if turn.ground_truth)
    marks.update((turn.id,) for turn in side.turns if turn.id is not None)
    return marks


def _sharing_turns(
    baseline: Iterable[Side], old: Mapping[str, Side], new: Mapping[str, Side]
) -> Iterator[_Candidate]:
    """Half of the turns are shared, and one of them is no other conversation's, as "Hi" is."""
    if not old or not new:
        return
    uses = Counter(mark for side in baseline for mark in _marks(side))
    owners = {mark: side for side in old.values() for mark in _marks(side) if uses[mark] == 1}
    for side in new.values():
        for other in {owners[m].name: owners[m] for m in _marks(side) if m in owners}.values():
            marks = _marks(other)
            shared = sum(turn.input in marks or (turn.id,) in marks for turn in side.turns)
            if 2 * shared >= min(len(side.turns), len(other.turns)):
                yield shared / (len(side.turns) + len(other.turns)), side.name, other.name


def _reworded(old: Mapping[str, Side], new: Mapping[str, Side]) -> Iterator[_Candidate]:
    """The same answers to much the same words. Rewording renames a case that has no name."""
    earlier = _grouped(old.values(), _answers)
    for answers, group in _grouped(new.values(), _answers).items():
        others = earlier.get(answers, deque())
        if len(group) * len(others) > MOST_CANDIDATES:
            continue
        texts = {other.name: trigrams(" ".join(_inputs(other))) for other in others}
        for side in group:
            text = trigrams(" ".join(_inputs(side)))
            for name, other_text in texts.items():
                if (score := likeness(text, other_text)) >= _REWORDED:
                    yield score, side.name, name
