"""Counts what a run spends, against `max_tokens` and `max_cost`."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from turngate.errors import UsageError
from turngate.llm.prices import has_price
from turngate.results.recording import Replay
from turngate.results.transcript import Transcript
from turngate.results.usage import TokenUsage
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.agent_settings import ModelSettings
from turngate.suite.models import Suite
from turngate.text import quote

_NO_TOKENS = "The agent reports no token usage, so the budget cannot count it."
_NO_PRICE = (
    "A model has no known price, so `max_cost` cannot count it. `max_tokens` counts every model."
)
_ADD_MAX_TOKENS = "Set `max_tokens` too, which counts every model."


class BudgetSpent(Exception):
    """No conversation may start."""


class Budget(Struct):
    max_tokens: int | None
    max_cost: float | None
    # This is called once for each thing that the budget cannot count.
    warn: Callable[[str], None] = lambda _: None
    tokens: int = 0
    cost: float = 0.0
    warnings: tuple[str, ...] = ()
    # Tokens were spent at a price that is not known.
    has_unpriced: bool = False
    # The agent's replies are recordings, so its tokens need no price.
    is_replayed: bool = False

    @classmethod
    def of(cls, suites: Sequence[Suite], options: RunOptions) -> "Budget":
        """Takes each limit from its flag, or else the lowest that a suite sets."""
        tokens = filter(None, (suite.execution.max_tokens for suite in suites))
        costs = (s.execution.max_cost for s in suites if s.execution.max_cost is not None)
        return cls(
            options.max_tokens or min(tokens, default=None),
            options.max_cost or min(costs, default=None),
            is_replayed=not options.agent
            and all(suite.agent and suite.agent.type == "replay" for suite in suites),
        )

    @property
    def needs_prices(self) -> bool:
        """Whether nothing would limit what a model with no known price spends."""
        return self.max_cost is not None and self.max_tokens is None

    def check_price(self, suite: Suite, settings: RunSettings) -> None:
        """Says, before anything is spent, that a model agent's cost cannot be counted.

        Raises `UsageError` at the maker's own API. Another endpoint's responses may still give a
        price, or the name of a listed model.
        """
        if not self.needs_prices:
            return
        agent = settings.agent(suite).settings
        if not isinstance(agent, ModelSettings):
            return
        address = agent.base_url or settings.env.get(f"{agent.type.upper()}_BASE_URL")
        if has_price(agent.model, address or agent.type):
            return
        cause = f"{quote(settings.redactor.text(agent.model))} has no known price"
        if not address:
            raise UsageError(
                f"{suite.path}: {cause}, so `max_cost` cannot be held. {_ADD_MAX_TOKENS}"
            )
        self.warn(
            f"{cause}. Unless its responses give one, `max_cost` cannot be held, and the run will"
            f" stop early. {_ADD_MAX_TOKENS}"
        )

    @property
    def spent(self) -> str | None:
        """Says in a sentence which budget is used up, if one is."""
        if self.max_tokens is not None and self.tokens >= self.max_tokens:
            return (
                f"The run stopped at {self.tokens:,} tokens; `max_tokens` is {self.max_tokens:,}."
            )
        if self.max_cost is not None and self.cost >= self.max_cost:
            return f"The run stopped at `${self.cost:,.4g}`; `max_cost` is `${self.max_cost:,g}`."
        if self.has_unpriced and self.needs_prices:
            return (
                "The run stopped, since a model has no known price and `max_cost` cannot be held. "
                + _ADD_MAX_TOKENS
            )
        return None

    def add_conversation(self, transcript: Transcript, replay: Replay | None) -> None:
        """Counts what was paid for, and so no reused response."""
        if (self.max_tokens is None and self.max_cost is None) or (replay and replay.unchanged):
            return
        tokens, cost = self.tokens, self.cost
        if any(turn.has_reply for turn in transcript) and not any(
            turn.token_usage for turn in transcript
        ):
            self._warn(_NO_TOKENS)
        for turn in transcript:
            self.add(turn.token_usage, is_paid=not self.is_replayed)
            self.add(turn.simulator_usage)
        if saved := replay and replay.saved:
            self.tokens = max(tokens, self.tokens - saved.tokens)
            self.cost = max(cost, self.cost - (saved.cost or 0.0))

    def add_late(self, counted: Transcript, whole: Transcript) -> None:
        for before, after in zip(counted, whole, strict=True):
            if usage := before.token_usage:
                self.tokens -= usage.tokens
                self.cost -= usage.cost or 0.0
            self.add(after.token_usage)

    def add(self, usage: TokenUsage | None, *, is_paid: bool = True) -> None:
        if usage is None:
            return
        self.tokens += usage.tokens
        self.cost += usage.cost or 0.0
        if is_paid and self.max_cost is not None and usage.cost is None and usage.tokens:
            self.has_unpriced = True
            self._warn(_NO_PRICE)

    def _warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings += (text,)
            self.warn(text)
