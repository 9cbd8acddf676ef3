"""What grading a suite takes from outside Turngate, and whether it can be felt."""

from collections.abc import Iterable, Iterator

from turngate.grading.metrics.table import SCORERS
from turngate.model.errors import UsageError
from turngate.model.metrics import LocalMetric, MeteorMetric, Metric
from turngate.model.suite import Case
from turngate.model.transcript import Transcript

# Up to this much text in a conversation, the metrics that need no library take a few ms.
_QUICK_CHARACTERS = 8_000
_QUICK_CALLS = 100


def library_versions(cases: Iterable[Case]) -> dict[str, str]:
    """The version of each library that the cases' metrics use."""
    names = sorted({name for case in cases for m in _metrics(case) for name in _libraries(m)})
    if not names:
        return {}
    from importlib.metadata import version

    return {name: version(name) for name in names}


def may_be_slow(case: Case, transcript: Transcript) -> bool:
    """Whether grading would import a library, or could take more than a few milliseconds."""
    exchanges = [exchange for held in transcript for exchange in held.exchanges]
    return (
        any(_libraries(metric) for metric in _metrics(case))
        or sum(len(exchange.response) for exchange in exchanges) > _QUICK_CHARACTERS
        or sum(len(exchange.tool_invocations) for exchange in exchanges) > _QUICK_CALLS
    )


def check_resources(cases: Iterable[Case]) -> None:
    """Raises `UsageError` if a metric needs data that is not installed."""
    for case in cases:
        if any(isinstance(metric, MeteorMetric) and metric.wordnet for metric in _metrics(case)):
            from nltk.corpus import wordnet

            try:
                wordnet.ensure_loaded()
            except LookupError:
                raise UsageError(f"{case.name}: `meteor` needs WordNet installed") from None
            return


def _metrics(case: Case) -> Iterator[Metric]:
    return (metric for turn in case.turns for metric in case.metrics_for(turn))


def _libraries(metric: Metric) -> list[str]:
    library = SCORERS[metric.metric].library if isinstance(metric, LocalMetric) else None
    return [name for name in (library, metric.response_path and "jmespath") if name]
