"""Results and comparisons as JSON, for programs."""

from turngate.report.comparison_view import ComparisonView, View
from turngate.report.escaping import inert_json
from turngate.results.format import stored


def render(view: View) -> str:
    record = view.compared.comparison if isinstance(view, ComparisonView) else stored(view.head)
    return inert_json(record.model_dump_json(indent=2)) + "\n"
