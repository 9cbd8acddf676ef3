"""Finds each case in the baseline, whatever it is called now."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from operator import attrgetter

from turngate.compare.alignment import MOST_CANDIDATES, likeness, trigrams
from turngate.compare.edits import TURN_CONTENT
from turngate.suite.models import Case

_REWORDED = 0.6
_INPUT_AND_ANSWER = attrgetter("input", "goal", "ground_truth")

# How well a case of the head fits one of the baseline, and their names.
_Candidate = tuple[float, str, str]


def match_cases(base: Mapping[str, Case], head: Mapping[str, Case]) -> dict[str, str]:
    """Returns the baseline's name for each of the head's cases that it has, in any order."""
    found = {
        name: name
        for name, case in head.items()
        if name in base and _script(base[name]) == _script(case)
    }
    if len(found) in (len(base), len(head)):
        return found
    matching = _CaseMatching(base, head, found)
    # Content is matched before names, so that cases which swapped names are still told apart.
    matching.equal(_definition)
    matching.equal(_script)
    matching.equal(lambda case: case.name)
    matching.equal(_inputs)
    matching.best_first(_sharing_turns(base.values(), matching.old, matching.new))
    matching.best_first(_reworded(matching.old, matching.new))
    return found


class _CaseMatching:
    def __init__(
        self, base: Mapping[str, Case], head: Mapping[str, Case], found: dict[str, str]
    ) -> None:
        self._found = found
        self.old = {name: base[name] for name in sorted(base.keys() - found.keys())}
        self.new = {name: head[name] for name in sorted(head.keys() - found.keys())}

    def equal(self, key: Callable[[Case], Hashable]) -> None:
        waiting = _grouped(self.old.values(), key)
        for case in list(self.new.values()):
            if candidates := waiting.get(key(case)):
                self._pair(case.name, candidates.popleft().name)

    def best_first(self, candidates: Iterable[_Candidate]) -> None:
        for _, name, base_name in sorted(candidates, reverse=True):
            if name in self.new and base_name in self.old:
                self._pair(name, base_name)

    def _pair(self, name: str, base_name: str) -> None:
        self._found[name] = base_name
        del self.new[name], self.old[base_name]


def _script(case: Case) -> Hashable:
    return tuple(map(_INPUT_AND_ANSWER, case.turns))


def _definition(case: Case) -> Hashable:
    """Tells apart cases that say the same words in different settings."""
    return repr([case.user_context, case.history, *map(TURN_CONTENT, case.turns)])


def _inputs(case: Case) -> tuple[str, ...]:
    return tuple(turn.opening for turn in case.turns)


def _answers(case: Case) -> Hashable:
    return tuple(turn.ground_truth for turn in case.turns)


def _grouped(cases: Iterable[Case], key: Callable[[Case], Hashable]) -> dict[Hashable, deque[Case]]:
    groups: dict[Hashable, deque[Case]] = {}
    for case in cases:
        groups.setdefault(key(case), deque()).append(case)
    return groups


def _features(case: Case) -> set[Hashable]:
    features: set[Hashable] = set(_inputs(case))
    features.update((turn.opening, turn.ground_truth) for turn in case.turns if turn.ground_truth)
    features.update((turn.id,) for turn in case.turns if turn.id is not None)
    return features


def _sharing_turns(
    baseline: Iterable[Case], old: Mapping[str, Case], new: Mapping[str, Case]
) -> Iterator[_Candidate]:
    """Pairs cases that share half of their turns, one of which no other case has."""
    if not old or not new:
        return
    uses = Counter(feature for case in baseline for feature in _features(case))
    owners = {
        feature: case for case in old.values() for feature in _features(case) if uses[feature] == 1
    }
    for case in new.values():
        for other in {owners[m].name: owners[m] for m in _features(case) if m in owners}.values():
            features = _features(other)
            shared = sum(turn.opening in features or (turn.id,) in features for turn in case.turns)
            if 2 * shared >= min(len(case.turns), len(other.turns)):
                yield shared / (len(case.turns) + len(other.turns)), case.name, other.name


def _reworded(old: Mapping[str, Case], new: Mapping[str, Case]) -> Iterator[_Candidate]:
    """Pairs cases with the same answers and similar inputs, since rewording can rename a case."""
    earlier = _grouped(old.values(), _answers)
    for answers, group in _grouped(new.values(), _answers).items():
        others = earlier.get(answers, deque())
        if len(group) * len(others) > MOST_CANDIDATES:
            continue
        texts = {other.name: trigrams(" ".join(_inputs(other))) for other in others}
        for case in group:
            text = trigrams(" ".join(_inputs(case)))
            for name, other_text in texts.items():
                if (score := likeness(text, other_text)) >= _REWORDED:
                    yield score, case.name, name
