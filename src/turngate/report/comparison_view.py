"""The view of a comparison. Rows are built only for the changes that will be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from turngate.compare.comparison import Change, ComparedRuns, ShownTrials
from turngate.report import headlines, listings
from turngate.report.causes import change_causes
from turngate.report.headlines import blocks
from turngate.report.options import Detail, RenderOptions
from turngate.report.reproduce import Reproduction, reproduction
from turngate.report.results_view import ResultsView
from turngate.report.sentences import capped, shorten_sentence
from turngate.report.turns import (
    CELL_CHARACTERS,
    GridCell,
    conversation_turn,
    outcome_cell,
    rate_text,
    turn_indexes,
    turn_trials,
)
from turngate.report.view import ComparisonReport, ConversationView, Row, Section
from turngate.results.record import Trial
from turngate.results.summary import TurnRate
from turngate.text import shorten_middle

# The sections that do not block, in the order shown.
_OTHER_TITLES = {
    "fixed": "Fixed",
    "flaky": "Flaky",
    "score_drop": "Passing, with lower scores or other calls",
    "added": "Added",
    "edited": "Edited",
    "still_failing": "Still failing",
}
# Where causes are cut shorter than this, the turn's input is left out first.
_ROOM_FOR_INPUT = 300
_TURNS_A_CONVERSATION = 8
# Turns shown before one that matters, when a conversation is not shown whole.
_LEAD_IN = 4


class ComparisonView:
    """A comparison sorted once, to be reported at any level of detail."""

    def __init__(self, compared: ComparedRuns, options: RenderOptions) -> None:
        self.compared = compared
        self.options = options
        self.head = compared.head
        self._pairings = {pairing.case: pairing for pairing in compared.comparison.pairings}
        self.headline = headlines.comparison_headline(compared)
        self.has_baseline = compared.verdict != "no_baseline"
        baseline = compared.comparison.baseline
        self.base_label = shorten_middle((baseline and baseline.branch) or "base", 40)
        self.head_label = options.head_label or "this PR"
        # By a change's `id`: fitting a size limit asks for the same row many times.
        self._causes: dict[int, tuple[str, ...]] = {}
        self._by_kind: dict[str, list[Change]] = {}
        for change in compared.changes if self.has_baseline else self._failing_turns():
            kind = "failures" if blocks(change) else change.kind
            self._by_kind.setdefault(kind, []).append(change)
        # The cases that are broken, or may be.
        self._broken: dict[str, list[Change]] = {}
        for change in self.changes("failures") + self.changes("suspect"):
            self._broken.setdefault(change.case, []).append(change)

    def changes(self, kind: str) -> list[Change]:
        """The changes of one kind. All that block are under `failures` instead."""
        return self._by_kind.get(kind, [])

    def report(self, detail: Detail) -> ComparisonReport:
        compared, comparison, limit = self.compared, self.compared.comparison, detail.characters
        conversations = tuple(
            conversation
            for changes in islice(self._broken.values(), detail.conversations)
            if (conversation := self._conversation(changes, limit)) is not None
        )
        others = []
        for key, title in _OTHER_TITLES.items():
            rows = detail.quiet_rows if key == "still_failing" else detail.minor_rows
            others.append(self._section(key, title, rows, 0, limit))
        failing = "Newly failing" if self.has_baseline else "Failing"
        doubt = "Failing here, with too few trials to tell"
        becomes_baseline = self.options.becomes_baseline
        return ComparisonReport(
            suite=comparison.suite,
            verdict=comparison.verdict,
            base_label=self.base_label,
            head_label=self.head_label,
            headline=self.headline,
            facts=tuple(headlines.comparison_facts(compared)),
            warnings=tuple(
                headlines.comparison_warnings(compared, becomes_baseline=becomes_baseline)
            ),
            failures=self._section("failures", failing, detail.rows, detail.names, limit),
            suspects=self._section("suspect", doubt, detail.groups, 0, limit),
            ungraded=listings.ungraded_listing(self.changes("errored"), detail),
            cautions=listings.caution_listing(comparison.changes, detail),
            trends=tuple(headlines.trend_sentences(comparison)),
            loosened=listings.edit_listing(compared, detail, loosened=True),
            edits=listings.edit_listing(compared, detail, loosened=False),
            others=tuple(section for section in others if section.total),
            conversations=conversations,
            conversations_omitted=len(self._broken) - len(conversations),
            notes=headlines.note_sentences((*comparison.notes, *compared.head.notices), limit),
            reproduce=self._reproduction.command,
            reproduce_label=self._reproduction.label,
            run_url=self.options.run_url,
            shortened=detail.shortened,
        )

    def grid(self) -> Iterator[tuple[str, list[GridCell]]]:
        """Each case's name, with all its turns. Those that were removed come last."""
        if not self.has_baseline:
            yield from ResultsView(self.compared.head, self.options).grid()
            return
        changed: dict[tuple[str, int], Change] = {}
        removed: dict[str, list[Change]] = {}
        for change in self.compared.changes:
            if change.kind == "removed":
                removed.setdefault(change.case, []).append(change)
            else:
                changed[change.case, change.turn_index] = change
        base_trials = self.compared.base.trials_by_case if self.compared.base else {}
        for name, head in self.head.trials_by_case.items():
            pairing = self._pairings.get(name)
            base = base_trials.get(pairing.base_case if pairing else name, [])
            cells = [
                self._cell(changed[name, index], base, head)
                if (name, index) in changed
                else outcome_cell(head, index, turn_trials(base, self._base_index(name, index)))
                for index in turn_indexes(head)
            ]
            yield name, cells + [self._cell(change, base, ()) for change in removed.pop(name, ())]
        for name, changes in removed.items():
            base = base_trials.get(changes[0].base_case or name, [])
            yield name, [self._cell(change, base, ()) for change in changes]

    def row(self, change: Change, limit: int) -> Row:
        base, head = change.base_turn, change.head_turn
        if id(change) not in self._causes:
            self._causes[id(change)] = change_causes(change, self.base_label)
        causes = self._causes[id(change)]
        case = self.head.case_by_name.get(change.case)
        shown = head or base
        return Row(
            case=shorten_middle(change.case, 200),
            turn=change.turn_index + 1,
            kind=change.kind if self.has_baseline or change.kind == "errored" else "failing",
            blocks=blocks(change),
            input=shorten_middle(shown.input, limit) if shown and limit >= _ROOM_FOR_INPUT else "",
            causes=capped([shorten_sentence(cause, limit) for cause in causes]),
            follows=None if change.follows is None else change.follows + 1,
            base_rate=rate_text(change.base_rate),
            head_rate=rate_text(change.head_rate),
            file=case.file if case else None,
            line=case.turns[head.index].line if case and head else None,
        )

    def _section(
        self, key: str, title: str, rows: int | None, names: int | None, limit: int
    ) -> Section:
        changes = self.changes(key)
        shown = changes[:rows]
        rest = () if names == 0 else changes[len(shown) :]
        by_case = listings.turns_by_case((change.case, change.turn_index) for change in rest)
        named = list(islice(by_case.items(), names))
        return Section(
            key=key,
            title=title,
            total=len(changes),
            rows=tuple(self.row(change, limit) for change in shown),
            named=tuple(listings.place_sentence(case, indexes) for case, indexes in named),
            omitted=len(changes) - len(shown) - sum(len(indexes) for _, indexes in named),
        )

    def _cell(self, change: Change, base: Sequence[Trial], head: Sequence[Trial]) -> GridCell:
        row, base_index = self.row(change, CELL_CHARACTERS), change.base_turn_index
        is_new = row.blocks and change.kind == "added"
        return GridCell(
            turn=row.turn,
            standing="newly_failing" if row.blocks else change.kind,
            causes=(*row.causes, "this turn is new") if is_new else row.causes,
            base=turn_trials(base, base_index, change.base_trial, change.base_rate),
            head=turn_trials(head, change.turn_index, change.head_trial, change.head_rate),
            follows=row.follows,
        )

    def _conversation(self, changes: Sequence[Change], limit: int) -> ConversationView | None:
        """A case's changed turns and those before them, in the trials that show its first best."""
        base, head = changes[0].shown.base, changes[0].shown.head
        if head is None:
            return None
        changed = [change.turn_index for change in changes[:_TURNS_A_CONVERSATION]]
        turns = []
        for index, turn in enumerate(head.turns):
            if self.options.verbose or any(0 <= later - index <= _LEAD_IN for later in changed):
                place = self._base_index(head.case, index)
                before = None if base is None or place is None else base.turns[place]
                turns.append(conversation_turn(index, before, turn, limit))
        return ConversationView(head.case, tuple(turns), omitted=len(head.turns) - len(turns))

    def _base_index(self, case: str, index: int) -> int | None:
        return self._pairings[case].base_turns[index] if case in self._pairings else index

    @cached_property
    def _reproduction(self) -> Reproduction:
        rate = self.compared.comparison.pass_rate
        declined = self.changes("flaky") if rate is not None and rate.blocks else []
        others = dict.fromkeys(change.case for change in declined or self.changes("errored"))
        cases = list(self._broken or others)
        return reproduction(self.compared.head, cases, self.options.working_directory)

    def _failing_turns(self) -> Iterator[Change]:
        """With no baseline every turn is new, so one that fails is shown as an added turn is."""
        for name, all_trials in self.head.trials_by_case.items():
            if self.head.outcome_of(name) == "passed":
                continue
            trials = [trial for trial in all_trials if not trial.confirming]
            for index in turn_indexes(trials):
                outcomes = [trial.turns[index].outcome for trial in trials]
                worst = next((o for o in ("failed", "errored") if o in outcomes), None)
                if worst is None:
                    continue
                yield Change(
                    case=name,
                    turn_index=index,
                    kind="added" if worst == "failed" else "errored",
                    blocks=worst == "failed",
                    head_rate=TurnRate.of(outcomes),
                    shown=ShownTrials(head=trials[outcomes.index(worst)]),
                    head_trial=trials[outcomes.index(worst)].number,
                )


View = ResultsView | ComparisonView
