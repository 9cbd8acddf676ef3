"""A code grader: did the agent's calls carry out the turn's program?

Programs are written as in ConvFinQA (Chen et al., EMNLP 2022). In
`subtract(1500, 1200), divide(#0, 1200)`, `#0` is the result of the first step. `const_100` is 100,
`const_m1` is -1 and `5%` is 0.05. A bare number is a look-up, and needs no call.

A turn's program repeats the steps of earlier turns, so calls made earlier in the conversation
count. Only the last step must be made in this turn.
"""

import math
import operator
import re

OPERATIONS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": operator.pow,
    "greater": operator.gt,
}
COMMUTATIVE = {"add", "multiply"}
STEP = re.compile(r"\s*(\w+)\(([^(),]+),([^(),]+)\)\s*(?:,|$)")
# An agent may round a result before it passes it on. A number from the program must be exact.
ROUNDING = 1e-3


def follows_program(context):
    steps = parse(str(context.turn_config["program"]))
    if not steps:
        return {"passed": True, "reason": "a look-up needs no call"}
    earlier = [call for exchange in context.history for call in exchange.tool_invocations]
    missing = []
    for step in steps:
        calls = [*context.tool_invocations, *(() if step is steps[-1] else earlier)]
        if not any(carries_out(call, *step) for call in calls):
            name, operands = step
            missing.append(f"{name}({', '.join(f'{value:.10g}' for value, _ in operands)})")
    return {
        "score": 1 - len(missing) / len(steps),
        "passed": not missing,
        "reason": f"no call for `{'`, `'.join(missing)}`" if missing else None,
        "details": {"steps": len(steps), "missing": missing},
    }


def parse(program):
    """Each step as its name and operands. An operand is a value and its relative tolerance."""
    if "(" not in program:
        read_operand(program.strip(), [])
        return []
    if STEP.sub("", program):
        raise ValueError(f"cannot read the program {program!r}")
    steps, results = [], []
    for name, *texts in STEP.findall(program):
        operands = [read_operand(text.strip(), results) for text in texts]
        results.append(OPERATIONS[name](*(value for value, _ in operands)))
        steps.append((name, operands))
    return steps


def read_operand(text, results):
    if text.startswith("#"):
        return results[int(text[1:])], ROUNDING
    return number(text.replace("const_m", "-").replace("const_", "")), 1e-9


def number(value):
    text = str(value).replace(",", "").replace("$", "").strip()
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def carries_out(call, name, operands):
    """A tool such as `Math-subtract` counts too. Its operands are `a` and `b`."""
    if call.error or re.split(r"-|\.|__", call.name)[-1] != name:
        return False
    try:
        a, b = number(call.args["a"]), number(call.args["b"])
    except (KeyError, ValueError):
        return False
    first, second = operands
    if name in COMMUTATIVE and is_close(b, *first) and is_close(a, *second):
        return True
    return is_close(a, *first) and is_close(b, *second)


def is_close(given, value, tolerance):
    return math.isclose(given, value, rel_tol=tolerance, abs_tol=1e-12)
