"""Grades replies to single turns, through `turngate.api`.

A run costs a few milliseconds, or a process where a metric needs a library. So a table of rows
is better graded at once, by `graded_turns` or `measured_all`.
"""

from tests.builders import make_case, replay


def graded_turns(rows, settings=None):
    """One turn's result for each (turn, reply). A turn needs no `input`."""
    conversations = [
        (make_case(f"row {number}", {"input": "Well?", **turn}), [reply])
        for number, (turn, reply) in enumerate(rows)
    ]
    return [trial.turns[0] for trial in replay(*conversations, settings=settings).results]


def graded_turn(reply, truth=None, *, question="Well?", **metric):
    return graded_turns([(_turn(truth, question=question, **metric), reply)])[0]


def measured(metric, reply, truth=None, **settings):
    return measured_all([(metric, reply, truth, settings)])[0]


def measured_all(rows):
    """The metric's result for each (metric, reply, truth, settings)."""
    turns = graded_turns(
        (_turn(truth, metric=metric, **settings), reply) for metric, reply, truth, settings in rows
    )
    return [result for (result,) in (turn.metric_results for turn in turns)]


def _turn(truth, question="Well?", **metric):
    return {"input": question, "ground_truth": truth, "evaluations": [metric]}
