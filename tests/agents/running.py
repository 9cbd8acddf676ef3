"""Runs a suite, given as a dict, through `turngate.api`, and reads what was recorded."""

import asyncio
import json
import os
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.shortcuts import no_extra_processes
from turngate import api

_sleep = asyncio.sleep


def _hurried_sleep(seconds, result=None):
    """Skips the waits before a retry or a rerun, and keeps the short ones for output to arrive."""
    return _sleep(0.001 if seconds > 0.2 else seconds, result)


def run_suite(agent, cases, *, folder=None, cwd=None, env=None, judge=None, **choices):
    """A case may be a list of turns, and a turn a text. Cases run one after another by default."""
    cases = [
        case if isinstance(case, dict) else case_of(*case, name=f"case-{number}")
        for number, case in enumerate(cases)
    ]
    suite = {"agent": agent, "test_cases": cases, **({"judge": judge} if judge else {})}
    with TemporaryDirectory() as scratch:
        path = Path(folder or scratch, "suite.json")
        path.write_text(json.dumps(suite))
        with (
            chdir(cwd or path.parent),
            patch.dict(os.environ, env or {}),
            patch("asyncio.sleep", _hurried_sleep),
            no_extra_processes(),
        ):
            return api.run(path, **{"concurrency": 1, **choices})


def case_of(*turns, name="case", **fields):
    turns = [{"input": turn} if isinstance(turn, str) else turn for turn in turns]
    return {"name": name, "turns": turns, **fields}


def transcript(result):
    """The turns, each with its `exchanges`, which results leave empty for a plain reply."""
    return tuple(
        turn if turn.exchanges or turn.response is None else _with_its_exchange(turn)
        for turn in result.turns
    )


def _with_its_exchange(turn):
    exchange = turn.model_dump(include={"input", "response", "tool_invocations"})
    return api.TurnResult.model_validate({**turn.model_dump(), "exchanges": [exchange]})


def converse(agent, *cases, **options):
    """The turns of each trial of each case."""
    return [transcript(result) for result in run_suite(agent, cases, **options).results]


def talk(agent, *turns, **options):
    return converse(agent, turns, **options)[0]


def ask(agent, turn="Hello", **options):
    return talk(agent, turn, **options)[0]


def ask_each(agent, inputs, **options):
    """The only turn of a case for each input, by input."""
    conversations = converse(agent, *([text] for text in inputs), **options)
    return {text: turn for text, (turn,) in zip(inputs, conversations, strict=True)}


def model_agent(server, provider="openai", **settings):
    return {"type": provider, "model": "fake", "base_url": server.base_url, **settings}


def http_agent(url, **settings):
    return {"type": "http", "url": url, **settings}


def responses(turns):
    assert [turn.fault for turn in turns if turn.fault] == []
    return [turn.response for turn in turns]


def said(turn):
    """Each message of a reply."""
    assert turn.fault is None, turn.fault
    (exchange,) = turn.exchanges
    return [*exchange.interim_messages, exchange.response]


def calls(turn):
    return [(call.name, call.args, call.result) for call in turn.tool_invocations]


def tokens(record):
    usage = record.token_usage
    return usage and (usage.prompt_tokens, usage.completion_tokens)
