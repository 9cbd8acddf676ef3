"""The table of metrics. A module is imported only when a suite uses its metric."""

METRICS = {
    "answer": "turngate.checks.metrics.answer:AnswerMetric",
    "numeric": "turngate.checks.metrics.numeric:NumericMetric",
    "equality": "turngate.checks.metrics.equality:EqualityMetric",
    "bleu": "turngate.checks.metrics.overlap:SacrebleuMetric",
    "chrf": "turngate.checks.metrics.overlap:SacrebleuMetric",
    "rouge": "turngate.checks.metrics.rouge:RougeMetric",
    "meteor": "turngate.checks.metrics.meteor:MeteorMetric",
    "contains": "turngate.checks.metrics.contains:ContainsMetric",
    "not_contains": "turngate.checks.metrics.contains:ContainsMetric",
    "regex": "turngate.checks.metrics.pattern:RegexMetric",
    "json_schema": "turngate.checks.metrics.json_schema:JsonSchemaMetric",
    "groundedness": "turngate.suite.metrics:QualityMetric",
    "relevance": "turngate.suite.metrics:QualityMetric",
    "coherence": "turngate.suite.metrics:QualityMetric",
    "fluency": "turngate.suite.metrics:QualityMetric",
}
