"""Puts a comparison together, and gives its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from turngate.compare.changes import changes_in, removed_turns
from turngate.compare.comparison import Baseline, CasePairing, Change, Comparison, Verdict
from turngate.compare.costs import Costs
from turngate.compare.decline import PassRates
from turngate.compare.edits import suite_edits
from turngate.compare.hangs import as_crashes, hanging
from turngate.compare.notes import reasons_for_doubt, remarks
from turngate.compare.pairs import Pair, Pairing
from turngate.compare.rulings import Rules
from turngate.compare.significance import suite_levels
from turngate.results.record import Results

_MASKED = "The pass rates leave aside turns that fail every trial on both sides."
_UNMEASURED = {
    "tokens": "`max_token_increase` was not checked: both runs must report token usage.",
    "latency_ms": "`max_latency_increase` was not checked: no conversation was timed in both runs.",
}


def compare_pairs(baseline: Baseline, head: Results, pairing: Pairing) -> Comparison:
    base, pairs = baseline.results, pairing.pairs
    rules = Rules(suite_levels(pairing.baseline), head.run.confirm, interrupted=head.partial)
    hung = hanging(pairs, rules.budget)
    changes: list[Change] = []
    rates, costs = PassRates(), Costs(head.comparison)
    # One loop, since in a large run fetching a conversation from memory is most of the work.
    for pair in pairs:
        if pair.head.name in hung:
            changes += changes_in(
                as_crashes(pair), replace(rules, hangs=True), head.comparison.max_drop
            )
        else:
            changes += changes_in(pair, rules, head.comparison.max_drop)
        rates.add(pair)
        costs.add(pair)
    changes += _removals(pairing)
    decline, cost_changes = rates.decline(), costs.changes()
    doubts = list(reasons_for_doubt(base, head, pairing))

    verdict: Verdict = "pass"
    declined = decline is not None and decline.change.blocks
    if declined or any(c.blocks for c in changes) or any(c.blocks for c in cost_changes):
        verdict = "regressed"
    elif doubts or any(change.kind in ("errored", "suspect") for change in changes):
        verdict = "inconclusive"
    return Comparison(
        suite=head.suite,
        verdict=verdict,
        changes=tuple(changes),
        baseline=baseline.info,
        head_commit=head.commit,
        base_summary=base.summary,
        head_summary=head.summary,
        pass_rate=decline.change if decline else None,
        costs=cost_changes,
        pairings=tuple(_pairings(pairs)),
        edits=suite_edits(base, head),
        not_run=pairing.not_run,
        notes=(
            *doubts,
            *remarks(base, head, pairs, changes),
            *([_MASKED] if decline and decline.masked else []),
            *(_UNMEASURED[measure] for measure in costs.unmeasured()),
        ),
    )


def _removals(pairing: Pairing) -> Iterator[Change]:
    for pair in pairing.pairs:
        if pair.base is not None and not _in_place(pair):
            gone = sorted(set(range(len(pair.base.turns))).difference(pair.base_turns))
            yield from removed_turns(pair.base, gone, pair.head.name)
    for side in pairing.removed:
        yield from removed_turns(side, range(len(side.turns)), side.name)


def _pairings(pairs: Sequence[Pair]) -> Iterator[CasePairing]:
    for pair in pairs:
        if pair.base is not None and (pair.base.name != pair.head.name or not _in_place(pair)):
            yield CasePairing(
                case=pair.head.name, base_case=pair.base.name, base_turns=pair.base_turns
            )


def _in_place(pair: Pair) -> bool:
    return pair.base is not None and pair.base_turns == tuple(range(len(pair.base.turns)))
