"""The view of a comparison. Rows are built only for the changes that will be shown."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from turngate.compare.comparison import Change, Compared
from turngate.report.causes import change_causes
from turngate.report.conversations import paired_conversation
from turngate.report.listings import (
    caution_listing,
    edit_listing,
    place_sentence,
    turns_by_case,
    ungraded_listing,
)
from turngate.report.options import RenderOptions
from turngate.report.reproduce import Reproduction, reproduction
from turngate.report.results_report import capped, note_sentences
from turngate.report.runs import Sides, first_pass, rate_text
from turngate.report.verdict_text import (
    blocks,
    fact_sentences,
    headline_sentence,
    trend_sentences,
    warning_sentences,
)
from turngate.report.view import ComparisonReport, Conversation, Detail, Row, Section
from turngate.report.wording import shorten
from turngate.results.record import TurnRate
from turngate.text import shorten_middle as clip

# The sections that do not block, in the order shown.
OTHER_TITLES = {
    "fixed": "Fixed",
    "flaky": "Flaky",
    "score_drop": "Passing, with lower scores or other calls",
    "added": "Added",
    "edited": "Edited",
    "still_failing": "Still failing",
}
_CAUSES_A_ROW = 8
# Where causes are cut shorter than this, the turn's input is left out first.
_ROOM_FOR_INPUT = 300
_TURNS_A_CONVERSATION = 8


class Story:
    """A comparison sorted once, to be told at any level of detail."""

    def __init__(self, compared: Compared, options: RenderOptions, head_label: str) -> None:
        self.compared = compared
        self.options = options
        self.sides = Sides(compared)
        self.has_baseline = compared.comparison.verdict != "no_baseline"
        baseline = compared.comparison.baseline
        self.base_label = clip(baseline.branch, 40) if baseline and baseline.branch else "base"
        self.head_label = options.head_label or head_label

    @cached_property
    def changes(self) -> dict[str, list[Change]]:
        """By kind, but for those that block, which are under `failures`."""
        grouped: dict[str, list[Change]] = {}
        for change in self.compared.comparison.changes if self.has_baseline else self._failures():
            grouped.setdefault("failures" if blocks(change) else change.kind, []).append(change)
        return grouped

    def of(self, kind: str) -> list[Change]:
        return self.changes.get(kind, [])

    def _failures(self) -> Iterator[Change]:
        """With no baseline every turn is new, so one that fails is told as an added turn is."""
        head = self.sides.head
        for name, all_trials in head.trials.items():
            if head.outcome(name) == "passed":
                continue
            trials = first_pass(all_trials)
            for index in range(min(len(trial.turns) for trial in trials)):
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
                    head_trial=trials[outcomes.index(worst)].trial,
                )

    def row(self, change: Change, characters: int) -> Row:
        base, head = self.sides.base_turn(change), self.sides.head_turn(change)
        causes = change_causes(change, base, head, self.base_label)
        file, line = self.sides.head.place(change.case, change.turn_index)
        shown = head or base
        return Row(
            case=clip(change.case, 200),
            turn=change.turn_index + 1,
            kind=change.kind if self.has_baseline or change.kind == "errored" else "failing",
            blocks=blocks(change),
            input=clip(shown.input, characters) if shown and characters >= _ROOM_FOR_INPUT else "",
            causes=capped([shorten(cause, characters) for cause in causes], _CAUSES_A_ROW),
            follows=None if change.follows is None else change.follows + 1,
            base_rate=rate_text(change.base_rate),
            head_rate=rate_text(change.head_rate),
            file=file,
            line=None if head is None else line,
        )

    def _section(
        self, key: str, title: str, rows: int | None, names: int | None, characters: int
    ) -> Section:
        changes = self.of(key)
        shown = changes[:rows]
        rest = () if names == 0 else changes[len(shown) :]
        named = list(islice(turns_by_case((c.case, c.turn_index) for c in rest).items(), names))
        return Section(
            key=key,
            title=title,
            total=len(changes),
            rows=tuple(self.row(change, characters) for change in shown),
            named=tuple(place_sentence(case, indexes) for case, indexes in named),
            omitted=len(changes) - len(shown) - sum(len(indexes) for _, indexes in named),
        )

    def conversation(self, changes: Sequence[Change], characters: int) -> Conversation | None:
        """Of one case, in the trials that show its first change best."""
        first = changes[0]
        head = self.sides.head.trial(first.case, first.head_trial)
        if head is None:
            return None
        around = [change.turn_index for change in changes[:_TURNS_A_CONVERSATION]]
        return paired_conversation(
            self.sides,
            self.sides.base_trial(first),
            head,
            None if self.options.verbose else around,
            characters,
        )

    @cached_property
    def _worrying(self) -> dict[str, list[Change]]:
        by_case: dict[str, list[Change]] = {}
        for change in self.of("failures") + self.of("suspect"):
            by_case.setdefault(change.case, []).append(change)
        return by_case

    @cached_property
    def _to_rerun(self) -> list[str]:
        rate = self.compared.comparison.pass_rate
        declined = self.of("flaky") if rate is not None and rate.blocks else []
        changes = declined or self.of("errored")
        return list(self._worrying or dict.fromkeys(change.case for change in changes))

    @cached_property
    def _reproduce(self) -> Reproduction:
        return reproduction(self.compared.head, self._to_rerun, self.options.working_directory)

    def report(self, detail: Detail) -> ComparisonReport:
        compared, comparison, size = self.compared, self.compared.comparison, detail.characters
        conversations = [
            conversation
            for changes in islice(self._worrying.values(), detail.conversations)
            if (conversation := self.conversation(changes, size)) is not None
        ]
        others = (
            self._section(
                key,
                title,
                detail.quiet_rows if key == "still_failing" else detail.minor_rows,
                0,
                size,
            )
            for key, title in OTHER_TITLES.items()
            if self.of(key)
        )
        failing = "Newly failing" if self.has_baseline else "Failing"
        doubt = "Failing here, with too few trials to tell"
        return ComparisonReport(
            suite=comparison.suite,
            verdict=comparison.verdict,
            base_label=self.base_label,
            head_label=self.head_label,
            headline=headline_sentence(compared),
            facts=tuple(fact_sentences(compared)),
            warnings=tuple(
                warning_sentences(compared, becomes_baseline=self.options.becomes_baseline)
            ),
            failures=self._section("failures", failing, detail.rows, detail.names, size),
            suspects=self._section("suspect", doubt, detail.groups, 0, size),
            ungraded=ungraded_listing(self.sides, self.of("errored"), detail),
            cautions=caution_listing(comparison.changes, detail),
            trends=tuple(trend_sentences(comparison)),
            loosened=edit_listing(self.sides, detail, loosened=True),
            edits=edit_listing(self.sides, detail, loosened=False),
            others=tuple(others),
            conversations=tuple(conversations),
            conversations_omitted=len(self._worrying) - len(conversations),
            notes=note_sentences((*comparison.notes, *compared.head.notices), size),
            reproduce=self._reproduce.command,
            reproduce_label=self._reproduce.label,
            run_url=self.options.run_url,
            shortened=detail.shortened,
        )
