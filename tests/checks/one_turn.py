"""Grades one reply with one metric, through `grade_case`."""

from tests.builders import make_case, make_transcript
from turngate.checks.case import grade_case


def graded_turn(reply, truth=None, *, question="Well?", **metric):
    case = make_case("one", {"input": question, "ground_truth": truth, "evaluations": [metric]})
    return grade_case(case, make_transcript(case, reply)).turns[0]


def measured(metric, reply, truth=None, **settings):
    (result,) = graded_turn(reply, truth, metric=metric, **settings).metric_results
    return result
