"""Results and comparisons as JSON, for programs."""

from turngate.compare.comparison import Compared
from turngate.report.escaping import inert_json
from turngate.report.options import RenderOptions
from turngate.results.record import Results


def render_results(results: Results, options: RenderOptions) -> str:
    return inert_json(results.model_dump_json(indent=2)) + "\n"


def render_comparison(compared: Compared, options: RenderOptions) -> str:
    return inert_json(compared.comparison.model_dump_json(indent=2)) + "\n"
