"""A small finance assistant with real tools. Rules stand in for a model, so it runs offline."""

import re

FIGURES = {
    "net cash from operations": {2008: 181_001, 2009: 206_588},
    "revenue": {2008: 740_000, 2009: 925_000},
    "headcount": {2008: 3_800, 2009: 3_610},
}
YEARS = (2008, 2009)


def lookup(item, year):
    return FIGURES[item][year]


def add(a, b):
    return a + b


def subtract(a, b):
    return a - b


def divide(a, b):
    return a / b


def draft_document(topic, year):
    return {"status": "success", "title": f"{topic.capitalize()} in {year}"}


OPERATIONS = {
    "total": add,
    "difference": subtract,
}


def reply(messages, conversation):
    question = messages[-1]["content"].lower()
    state = conversation["state"]
    calls = []

    def use(tool, **args):
        result = tool(**args)
        calls.append({"name": tool.__name__, "args": args, "result": result})
        return result

    return {"text": answer(question, state, use), "tool_calls": calls}


def answer(question, state, use):
    state["item"] = next((item for item in FIGURES if item in question), state.get("item"))
    year = next(map(int, re.findall(r"\b20\d\d\b", question)), None)
    operation = next((word for word in OPERATIONS if word in question), None)
    seen = state.setdefault("seen", [])

    if state["item"] is None:
        return "Hello. I answer questions about cash, revenue and headcount."
    if "write up" in question or state.get("writing"):
        return write_up(state, year, use)
    if year in YEARS:
        seen.append(use(lookup, item=state["item"], year=year))
        return f"In {year}, {state['item']} was {seen[-1]:,}."
    if operation and len(seen) >= 2:
        state["result"] = use(OPERATIONS[operation], a=seen[-2], b=seen[-1])
        return f"The {operation} is {state['result']:,}."
    if "percent" in question and "result" in state:
        return f"That is {use(divide, a=state['result'], b=seen[-1]):.1%}."
    return "I have figures for 2008 and 2009. Which year do you mean?"


def write_up(state, year, use):
    state["writing"] = year not in YEARS
    if state["writing"]:
        return f"I have no figures for {year}. Which year should the report cover?"
    return f"I drafted “{use(draft_document, topic=state['item'], year=year)['title']}”."
