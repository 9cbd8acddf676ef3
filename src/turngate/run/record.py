"""`turngate record`: talks to an agent, and turns conversations into cases that they pass."""

import asyncio
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from turngate.agents.protocol import Conversation
from turngate.agents.table import connect_agent
from turngate.checks.grade import grade_case
from turngate.errors import NoReply, TurngateError, UsageError
from turngate.language.classifier import classify_reply
from turngate.results.atomic import write_atomically
from turngate.results.transcript import Exchange, ToolInvocation, TurnTranscript
from turngate.run.conversation import User
from turngate.run.environment import agent_settings, redactor_for, resolve, runtime_for
from turngate.run.options import RunOptions
from turngate.suite.loader import load_suite
from turngate.suite.matchers import as_matcher
from turngate.suite.models import Case, Suite, Turn

ADVICE = "Cut each ground_truth down to what a right reply must hold, and drop loose arguments."
_NAME_WORDS = 6


def talk(
    suite: Suite,
    options: RunOptions,
    messages: Iterable[str],
    on_turn: Callable[[TurnTranscript], None],
    *,
    env: Mapping[str, str],
    cwd: Path,
) -> None:
    """Sends each message as it comes, until they end or one gets no reply."""
    runtime = runtime_for(suite, options, env, cwd)
    resolved = resolve(agent_settings(suite, options), env, f"{suite.path}: agent")
    if resolved.unavailable:
        raise UsageError(f"{suite.path}: agent: {resolved.unavailable}")
    redactor = redactor_for([suite], env, resolved.secrets)

    async def connect() -> User:
        agent = connect_agent(resolved.settings, runtime)
        closing.callback(lambda: loop.run(agent.close()))
        with redactor.masking_errors():
            await agent.start()
        try:
            session = await agent.open(Conversation(os.urandom(12).hex(), "recording", 0))
        except NoReply as error:
            raise TurngateError(redactor.text(error.message)) from None
        closing.callback(lambda: loop.run(session.close()))
        return User(session, runtime.timeout, runtime.folder, None)

    # The loop runs only while the agent is at work, so waiting for a person blocks nothing.
    with asyncio.Runner() as loop, ExitStack() as closing:
        user = loop.run(connect())
        for message in messages:
            said = loop.run(user.take_turn(Turn(input=message)))
            on_turn(redactor.record(said))
            if said.fault is not None:
                break


def case_from(name: str, exchanges: Sequence[Exchange]) -> dict[str, Any]:
    return {"name": name, "turns": [_turn(exchange) for exchange in exchanges]}


def free_name(wanted: str | None, first_input: str, taken: set[str]) -> str:
    stem = wanted or "-".join(re.findall(r"\w+", first_input.lower())[:_NAME_WORDS]) or "recorded"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def as_suite(cases: Sequence[dict[str, Any]]) -> str:
    return f"# {ADVICE}\ntest_cases:\n{_as_items(cases, '  ')}"


def append_to_suite(path: Path, cases: Sequence[dict[str, Any]]) -> None:
    """Adds cases as text, so that comments and layout stay, and only if the file then loads."""
    before = [case.name for case in load_suite(path, agent_overridden=True).test_cases]
    text = path.read_bytes().decode(errors="surrogateescape")
    items = re.search(r"^\ufeff?test_cases:.*\n(?:[ \t]*(?:#.*)?\r?\n)*( *)- ", text, re.MULTILINE)
    if items is None:
        raise UsageError(
            f"{path}: cannot append: it has no `test_cases:` list in YAML's block form"
        )
    next_key = re.compile(r"\n(?:(?:#.*)?\r?\n)*(?=[^\s#-])").search(text, items.end())
    end = next_key.start() + 1 if next_key else len(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    added = ("\n" + _as_items(cases, items[1])).replace("\n", newline)
    ending = "" if text[:end].endswith("\n") else newline
    data = (text[:end] + ending + added + text[end:]).encode(errors="surrogateescape")

    draft = path.with_name(f".{os.getpid()}.draft{path.suffix}")
    try:
        write_atomically(draft, data)
        after = [case.name for case in load_suite(draft, agent_overridden=True).test_cases]
    finally:
        draft.unlink(missing_ok=True)
    if sorted(after) != sorted([*before, *(case["name"] for case in cases)]):
        raise UsageError(f"{path}: cannot append: its layout would not take the new case")
    write_atomically(path, data)


def _turn(exchange: Exchange) -> dict[str, Any]:
    turn: dict[str, Any] = {"input": exchange.input}
    truth = exchange.response.strip()
    if truth and _passes(exchange, truth):
        turn["ground_truth"] = truth
    if classify_reply(truth) != "no_action" if exchange.asks is None else exchange.asks:
        turn["asks"] = True
    if exchange.tool_invocations:
        turn["expected_tools"] = [_expectation(call) for call in exchange.tool_invocations]
    return turn


def _passes(exchange: Exchange, truth: str) -> bool:
    turn = {"input": exchange.input, "ground_truth": truth, "evaluations": [{"metric": "answer"}]}
    case = Case.model_validate({"name": "recorded", "turns": [turn]})
    said = Exchange(input=exchange.input, response=exchange.response)
    return grade_case(case, (TurnTranscript(input=exchange.input, exchanges=(said,)),)).passed


def _expectation(call: ToolInvocation) -> object:
    args = {name: _literal(value) for name, value in call.args.items()}
    return {"name": call.name, "args": args} if args else call.name


def _literal(value: Any) -> Any:
    """Escapes an argument that happens to look like a matcher."""
    if as_matcher(value)[0] is not None:
        return {"literal": value}
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    return [_literal(item) for item in value] if isinstance(value, list) else value


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML quotes by YAML 1.1, where `1e3` and `0o7` are text; we read by 1.2.
        style = "|" if "\n" in text else '"' if re.fullmatch(r"[-+.\d]\S*", text) else None
        if re.search("[\x85\u2028\u2029]", text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_items(cases: Sequence[dict[str, Any]], indent: str) -> str:
    dumped = (
        yaml.dump([case], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
        for case in cases
    )
    return textwrap.indent("\n".join(dumped), indent, lambda line: line != "\n")
