"""Chooses, among some of a reply's numbers, the one that it puts forward."""

from collections.abc import Sequence
from functools import cached_property

from turngate.grading.answers import cues
from turngate.grading.answers.arithmetic import sources
from turngate.grading.answers.mentions import QUANTITIES, Mention, spaced
from turngate.grading.answers.question import Question

# How many numbers on one side are tried as the inputs of a result.
_NEIGHBOURS = 6
# Enough small integers make any other by chance, so fewer are tried for those below this.
_SMALL = 100
# Of many candidates, only this many at each end of the reply are weighed.
_WEIGHED = 20


def is_denied(mention: Mention) -> bool:
    return (
        mention.doubted
        or mention.lead.endswith(cues.DENYING)
        or spaced(mention.after).startswith(cues.REJECTING)
    )


def is_reference(mention: Mention) -> bool:
    """What the answer is measured against: `up from 5`, `a third of 90`."""
    lead = mention.lead
    if mention.computed:
        return False
    if lead.endswith(cues.REFERRING) or lead.startswith(cues.COMPARING):
        return True
    if any(phrase in lead for phrase in cues.RECALLING):
        return True
    if lead in cues.PARTITIVES or (lead.startswith(" of ") and lead.endswith(" of ")):
        return True
    return not mention.stated and any(phrase in lead for phrase in cues.COMPARING)


def _is_aside(mention: Mention) -> bool:
    """Background, a plan, a point of reference, or an offer of more."""
    return (
        mention.parenthetical
        or mention.in_question
        or mention.opening.startswith(cues.DIGRESSING)
        or (mention.opening.startswith(cues.PLANNING) and not mention.stated)
        or is_reference(mention)
    )


class Ranking:
    def __init__(self, mentions: Sequence[Mention], question: str) -> None:
        self._mentions = mentions
        self._asked = question
        self._places = {mention.number.start: place for place, mention in enumerate(mentions)}

    @cached_property
    def _question(self) -> Question:
        return Question(self._asked)

    @cached_property
    def _last_use(self) -> dict[object, int]:
        """Where each value last goes into a calculation that is more than an aside."""
        return {
            abs(mention.number.value): mention.number.start
            for mention in self._mentions
            if mention.operand and not mention.opening.startswith(cues.DIGRESSING)
            if not mention.parenthetical or self._leads_to_result(mention)
        }

    def _leads_to_result(self, operand: Mention) -> bool:
        place = self._places[operand.number.start]
        later = (m for m in self._mentions[place : place + 2 * _NEIGHBOURS] if not m.operand)
        result = next(later, None)
        return result is not None and result.computed and not result.parenthetical

    def is_intermediate(self, mention: Mention) -> bool:
        return self._last_use.get(abs(mention.number.value), -1) > mention.number.start

    def best(self, candidates: Sequence[Mention]) -> list[Mention]:
        """One mention; several, if they stand side by side with nothing to choose between them."""
        if len(candidates) > 2 * _WEIGHED:
            middle = [m for m in candidates[_WEIGHED:-_WEIGHED] if m.bold][-_WEIGHED:]
            candidates = [*candidates[:_WEIGHED], *middle, *candidates[-_WEIGHED:]]
        candidates = [m for m in candidates if not _is_aside(m) or self._supposes(m)] or candidates
        if len(candidates) < 2:
            return list(candidates)
        candidates = self._emphasised(candidates) or candidates
        conclusions = [mention for mention in candidates if self._concludes(mention)]
        if not conclusions:
            return self._heaviest(candidates)
        final = [m for m in conclusions if m.sentence == conclusions[-1].sentence]
        results = [m for m in final if m.computed] or [
            m for m in final if _follows_from(m) and self._sources(m)
        ]
        conclusion = results[-1] if results else self._heaviest(final)[0]
        rivals = [m for m in candidates if self._outweighs(m, conclusion)]
        return self._heaviest(rivals) if rivals else [conclusion]

    def _supposes(self, mention: Mention) -> bool:
        """`If you upgrade, you would pay 45` is an offer of more, unless it was the question."""
        supposed = mention.opening.startswith(" if ") and "would" in mention.before
        return supposed and self._question.supposes

    def _emphasised(self, candidates: Sequence[Mention]) -> list[Mention]:
        bold = [mention for mention in candidates if mention.bold]
        if len({abs(mention.number.value) for mention in bold}) < 2:
            return bold
        # Some replies set their inputs in bold, and not their result.
        inputs = [
            source
            for mention in candidates
            if not mention.bold and self._concludes(mention)
            for source in self._sources(mention)
        ]
        return [m for m in bold if not self.is_intermediate(m) and m not in inputs]

    def _sources(self, mention: Mention) -> tuple[Mention, ...]:
        place = self._places[mention.number.start]
        earlier = self._mentions[max(0, place - _NEIGHBOURS) : place]
        if not mention.number.step and abs(mention.number.value) < _SMALL:
            earlier = [other for other in earlier if other.kind in QUANTITIES][-3:]
        return sources(mention, earlier)

    def _concludes(self, mention: Mention) -> bool:
        if mention.computed or mention.opening.startswith(cues.CONCLUDING):
            return True
        if spaced(mention.after).startswith(cues.SHARPENING) or mention.lead.endswith(" so "):
            return True
        if _names(mention, cues.CHANGES):
            inputs = self._sources(mention)
            if any(m.stated and _names(m, cues.CHANGES) for m in inputs) and not mention.stated:
                return False
            # "5, up from 3, a rise of 2" only enlarges on 5, unless the rise was asked for.
            return bool(inputs) and (
                self._question.asks_for_change or not any(map(_is_aside, inputs))
            )
        signalled = _names(mention, cues.TOTALS) or _follows_from(mention)
        return signalled and bool(self._sources(mention))

    def _outweighs(self, mention: Mention, conclusion: Mention) -> bool:
        """A plain statement beats the working when it is closer to what was asked."""
        if self.is_intermediate(mention) or self._question.gives(mention):
            return False
        lead = self._question.relevance(mention) - self._question.relevance(conclusion)
        if mention.number.start > conclusion.number.start:
            drawn = spaced(mention.before).startswith(cues.CONCLUDING)
            return lead > 1 or (lead >= 0 and (drawn or conclusion in self._sources(mention)))
        # "The tax comes to 5, for a total of 55" goes one step further than was asked.
        if self._question.is_named_by(mention) and not self._question.is_named_by(conclusion):
            derived = mention.computed or bool(self._sources(mention))
            if derived and lead > 0 and mention.sentence == conclusion.sentence:
                return True
        if mention is not self._first_quantity or mention.listed or not mention.stated:
            return False
        if mention in self._sources(conclusion) and not _names(mention, cues.TOTALS | cues.CHANGES):
            return False
        # An answer given first, and then taken apart.
        place = self._places[mention.number.start]
        parts = [m for m in self._mentions[place + 1 : place + 3 * _NEIGHBOURS] if not m.operand]
        return (
            lead >= 0
            and conclusion in sources(mention, parts[:_NEIGHBOURS])
            and (lead > 0 or not _names(conclusion, cues.TOTALS | cues.CHANGES))
        )

    @cached_property
    def _first_quantity(self) -> Mention | None:
        return next((m for m in self._mentions if m.kind in QUANTITIES), None)

    def _heaviest(self, candidates: Sequence[Mention]) -> list[Mention]:
        weights = [self._weight(mention) for mention in candidates]
        top = [m for m, weight in zip(candidates, weights, strict=True) if weight == max(weights)]
        parallel = len({(m.sentence, m.before[-1:], m.after) for m in top}) == 1
        parallel = parallel and top[0].before[-1:] != (":",)
        # Otherwise, prose tends to answer first and enlarge afterwards.
        return top if parallel or all(mention.listed for mention in top) else top[:1]

    def _weight(self, mention: Mention) -> int:
        question = self._question
        weight = 2 * question.relevance(mention) + 2 * mention.stated - 2 * mention.listed
        # A total or a mean is the likelier answer, unless another statistic was asked for.
        weight += 2 * (_names(mention, cues.TOTALS) and not question.asks_for_statistic)
        weight += 3 * (mention.kind in QUANTITIES and _follows_from(mention))
        weight += question.timeliness(mention)
        weight += question.is_named_by(mention) and not question.gives(mention)
        weight -= 2 * question.is_beside_the_point(mention)
        if _names(mention, cues.CHANGES):
            # Unless the change was asked for, "fell 40 to 360" is about 360.
            unasked = -4 if mention.after[:1] == ("to",) else mention.stated
            weight += 6 if question.asks_for_change else unasked
        if not mention.listed and self._alone(mention) and self._sources(mention):
            weight += 1
        weight -= 5 * question.gives(mention) + 6 * self.is_intermediate(mention)
        # A count in words is mostly incidental: "the two years".
        return weight - 3 * (not any(map(str.isdecimal, mention.number.text)))

    def _alone(self, mention: Mention) -> bool:
        place = self._places[mention.number.start]
        return not any(
            other.sentence == mention.sentence and other.kind == mention.kind
            for other in self._mentions[max(0, place - _NEIGHBOURS) : place]
        )


def _follows_from(mention: Mention) -> bool:
    clause = spaced(mention.before).removeprefix(" and")
    return clause.startswith((*cues.CONCLUDING, " but "))


def _names(mention: Mention, nouns: frozenset[str]) -> bool:
    """Whether one of the words describes this number: `the total is 5`, `a 5% rise`."""
    if mention.lead.endswith((" to ", " from ")) and not mention.stated:
        return False
    return not nouns.isdisjoint(mention.before) or not nouns.isdisjoint(mention.after[:2])
