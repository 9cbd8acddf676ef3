"""Builds each question for the judge: its instructions, and the material kept apart from them."""

from collections.abc import Sequence
from typing import Any, get_args

from msgspec import Struct

from turngate.checks.metrics.answer import AnswerMetric
from turngate.llm.judge import prompts
from turngate.llm.judge.prompts import Rubric, Shown
from turngate.results.evidence import EvidenceRequest
from turngate.results.transcript import Exchange, ReplyKind, ToolInvocation
from turngate.suite.metrics import GevalMetric, JudgeMetric, RagMetric, StandardMetric
from turngate.text import json_text

# Results of earlier turns' calls are background, and would otherwise fill the judge's context.
EARLIER_RESULT_CHARACTERS = 2_000

_SHOWN_FOR_PARAMETER: dict[str, tuple[Shown, ...]] = {
    "input": (),
    "actual_output": (),
    "expected_output": ("reference_answer",),
    "context": ("passages",),
    "retrieval_context": ("passages",),
}
_ALWAYS_SHOWN: tuple[Shown, ...] = ("earlier_conversation", "user_message", "tool_calls", "reply")


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    # Strict modes want every key required and no other allowed. Keys are written in this order.
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
_ITEM = _object(item=_TEXT, verdict={"type": "boolean"})

# The forms of the answers, for providers that can hold a model to one.
_SCORE_SCHEMA = _object(reason=_TEXT, score={"type": "number"})
_ITEMS_SCHEMA = _object(items={"type": "array", "items": _ITEM}, reason=_TEXT)
_KIND_SCHEMA = _object(kind={**_TEXT, "enum": list(get_args(ReplyKind))})
_SPEECH_SCHEMA = _object(message=_TEXT, done={"type": "boolean"})


class Question(Struct, frozen=True):
    instructions: str
    material: str
    schema: dict[str, Any] | None = None
    # Of the schema.
    name: str = "verdict"
    ask_again: str = prompts.ASK_AGAIN


def rubric_for(metric: JudgeMetric | StandardMetric) -> Rubric:
    if isinstance(metric, AnswerMetric):
        return _answer_rubric(metric)
    if not isinstance(metric, GevalMetric):
        name = metric.metric_type if isinstance(metric, RagMetric) else metric.metric
        return prompts.RUBRICS[name]
    task = prompts.CRITERIA.format(criteria=metric.criteria)
    if metric.evaluation_steps:
        steps = (f"{number}. {step}" for number, step in enumerate(metric.evaluation_steps, 1))
        task += "\n\n" + prompts.STEPS.format(steps="\n".join(steps))
    parameters = metric.evaluation_params or _SHOWN_FOR_PARAMETER
    extra = dict.fromkeys(shown for name in parameters for shown in _SHOWN_FOR_PARAMETER[name])
    return Rubric(task, (*_ALWAYS_SHOWN, *extra), "strict" if metric.strict_mode else "score")


def _answer_rubric(metric: AnswerMetric) -> Rubric:
    limits = []
    if metric.absolute_tolerance is not None:
        limits.append(f"{metric.absolute_tolerance:.12g}")
    if metric.relative_tolerance is not None:
        limits.append(f"{metric.relative_tolerance * 100:.12g}% of it")
    numbers = prompts.TOLERANCE.format(limits=" or ".join(limits)) if limits else prompts.ROUNDED
    shown: tuple[Shown, ...] = ("earlier_conversation", "user_message", "reply", "reference_answer")
    return Rubric(f"{prompts.ANSWER} {numbers}", shown, "strict")


def grading_question(request: EvidenceRequest, rubric: Rubric) -> Question:
    form = prompts.STRICT_FORM if rubric.scoring == "strict" else prompts.SCORE_FORM
    if rubric.has_items:
        form = prompts.ITEMS_FORM
    parts: dict[Shown, Any] = {
        "earlier_conversation": _conversation(request.history),
        "user_message": request.input,
        "tool_calls": [_call(call) for call in request.tool_invocations],
        "reply": request.response,
        "reference_answer": request.ground_truth,
        "passages": [
            {"number": number, "text": text}
            for number, text in enumerate(request.retrieval_context, 1)
        ],
    }
    material: dict[str, Any] = {n: parts[n] for n in rubric.shown if parts[n] not in (None, [])}
    if request.whole_turn and "reply" in material and request.metric.response_path is None:
        material = _with_whole_turn(material, request, with_calls="tool_calls" in rubric.shown)
        form = f"{prompts.WHOLE_TURN}\n\n{form}"
    elif request.whole_turn and "tool_calls" in material:
        # The calls of its earlier exchanges stand with them.
        material["tool_calls"] = list(map(_call, request.exchanges[-1].tool_invocations))
    schema = _ITEMS_SCHEMA if rubric.has_items else _SCORE_SCHEMA
    return Question(f"{prompts.GRADER}\n\n{rubric.task}\n\n{form}", _as_json(material), schema)


def _with_whole_turn(
    material: dict[str, Any], request: EvidenceRequest, *, with_calls: bool
) -> dict[str, Any]:
    """Shows each exchange once: the turn's own as what is graded, and the others before them."""
    before = _conversation(request.history[: 1 - len(request.exchanges)])
    own = _conversation(request.exchanges, None, with_calls=with_calls)
    shown = (
        {"earlier_conversation": before} if before and "earlier_conversation" in material else {}
    )
    rest = {name: part for name, part in material.items() if name not in _ALWAYS_SHOWN}
    return {**shown, "conversation": own, **rest}


def classifying_question(reply: str) -> Question:
    return Question(prompts.CLASSIFIER, _as_json({"reply": reply}), _KIND_SCHEMA)


def user_question(goal: str, history: Sequence[Exchange]) -> Question:
    # A user sees what the assistant says, and not its tools.
    material = _as_json({"conversation": _conversation(history, with_calls=False)})
    instructions = prompts.USER.format(goal=goal)
    return Question(instructions, material, _SPEECH_SCHEMA, "user_message", prompts.SPEAK_AGAIN)


def _conversation(
    history: Sequence[Exchange],
    longest: int | None = EARLIER_RESULT_CHARACTERS,
    *,
    with_calls: bool = True,
) -> list[dict[str, Any]]:
    said = []
    for exchange in history:
        calls = [_call(call, longest) for call in exchange.tool_invocations if with_calls]
        called = {"tool_calls": calls} if calls else {}
        said.append({"user": exchange.input, **called, "assistant": exchange.whole_text})
    return said


def _call(call: ToolInvocation, longest: int | None = None) -> dict[str, Any]:
    result = call.result
    if longest is not None:
        text = result if isinstance(result, str) else _as_json(result)
        result = result if len(text) <= longest else f"{text[:longest]}… (shortened)"
    shown = {
        "name": call.name,
        "args": call.malformed_args or call.args,
        "result": result,
        "error": call.error,
    }
    return {name: value for name, value in shown.items() if value is not None}


def _as_json(value: Any) -> str:
    # Servers that render a chat template read `<|im_end|>` and its like even inside a string.
    return json_text(value).replace("<|", "\\u003c|")
