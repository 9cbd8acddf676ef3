"""Reading the requests that agents send to models, and the responses that they get."""

import asyncio
import copy
import json
import subprocess
import sys

import pytest

from tests.fakes import model_server as fake
from tests.fakes.http_server import _encode_event
from tests.fakes.model_server import Say
from turngate.llm.prices import priced
from turngate.llm.traffic import ToolResult, read_request, read_response

VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com"
URLS = {
    "chat": "https://api.openai.com/v1/chat/completions",
    "responses": "https://api.openai.com/v1/responses",
    "anthropic": "https://api.anthropic.com/v1/messages?beta=true",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash"
    ":streamGenerateContent?alt=sse&key=hunter2",
}
APIS = list(URLS)
USER = {"role": "user", "content": "Where is A17?"}
FUNCTION = {"name": "get_order", "arguments": "{}"}
# The second request of a turn, in each format.
BODIES = {
    "chat": {
        "model": "gpt-4o-mini",
        "temperature": 0,
        "tools": [{"type": "function", "function": {"name": "get_order"}}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            USER,
            {"role": "assistant", "tool_calls": [{"id": "c1", "function": FUNCTION}]},
            {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        ],
    },
    "responses": {
        "model": "gpt-4o-mini",
        "temperature": 0,
        "instructions": "Be brief.",
        "tools": [{"type": "function", "name": "get_order"}],
        "input": [
            USER,
            {"type": "function_call", "call_id": "c1", **FUNCTION},
            {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        ],
    },
    "anthropic": {
        "model": "claude-haiku-4-5",
        "max_tokens": 100,
        "system": "Be brief.",
        "tools": [{"name": "get_order", "input_schema": {}}],
        "messages": [
            USER,
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c1", "name": "get_order"}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}],
            },
        ],
    },
    "gemini": {
        "generationConfig": {"temperature": 0},
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [{"name": "get_order"}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Where is A17?"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "get_order"}}]},
            {
                "role": "user",
                "parts": [
                    {"functionResponse": {"id": "c1", "name": "get_order", "response": "shipped"}}
                ],
            },
        ],
    },
}
WRITERS = {
    "chat": (fake.chat_completion, fake.chat_completion_events),
    "responses": (fake.response, fake.response_events),
    "anthropic": (fake.anthropic_message, fake.anthropic_events),
    "gemini": (fake.gemini_response, fake.gemini_events),
}


def request(api, **changes):
    return read_request(URLS[api], BODIES[api] | changes)


def followed_by(api, *messages):
    key = {"responses": "input", "gemini": "contents"}.get(api, "messages")
    return request(api, **{key: [*BODIES[api][key], *messages]})


def with_part(api, part):
    return followed_by(api, {"role": "user", "parts" if api == "gemini" else "content": [part]})


def whole(api, body, status=200):
    return read_response(request(api), status, "application/json", json.dumps(body).encode())


def streamed(api, events):
    data = b"".join(map(_encode_event, events))
    return read_response(request(api), 200, "text/event-stream; charset=utf-8", data)


def both_ways(api, say, model="fake"):
    write, write_events = WRITERS[api]
    return whole(api, write(say, model)), streamed(api, write_events(say, model))


def named(calls):
    return [(c.invocation.name, c.invocation.args, c.invocation.result) for c in calls]


@pytest.mark.parametrize("api", APIS)
def test_a_request_is_split_into_its_five_parts(api):
    read = request(api)
    assert read.model == BODIES[api].get("model", "gemini-2.5-flash")
    assert list(read.settings) in (["temperature"], ["max_tokens"], ["generationConfig"])
    assert len(read.instructions) == 1 and "Be brief." in str(read.instructions)
    assert (list(read.tools), len(read.messages)) == (["get_order"], 3)
    assert read.results == (ToolResult("c1", "get_order", "shipped", None, is_new=True),)
    assert (read.self_contained, read.references, read.user_spoke) == (True, (), False)
    assert "hunter2" not in repr(read)


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], (*path, key))
    else:
        yield path


def replaced(value, path, new):
    value = inner = copy.deepcopy(value)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = new
    return value


@pytest.mark.parametrize("api", APIS)
def test_no_value_of_a_request_is_left_out_of_its_parts(api):
    for path in leaves(BODIES[api]):
        read = read_request(URLS[api], replaced(BODIES[api], path, "changed"))
        parts = (read.model, read.settings, read.instructions, read.tools, read.messages)
        assert "changed" in repr(parts), path


def test_tools_of_the_same_name_are_both_kept():
    tools = [{"type": "function", "name": "a", "description": text} for text in "12"]
    assert list(request("responses", tools=tools).tools.values()) == tools


@pytest.mark.parametrize("api", APIS)
def test_results_before_the_models_last_message_are_history(api):
    if api == "gemini":
        later = [{"role": role, "parts": [{"text": "Hi"}]} for role in ("model", "user")]
    else:
        later = [{"role": "assistant", "content": "Shipped."}, USER]
    read = followed_by(api, *later)
    assert ([result.is_new for result in read.results], read.user_spoke) == ([False], True)


def test_a_result_that_is_marked_as_an_error_is_one():
    block = {"type": "tool_result", "tool_use_id": "c1", "is_error": True}
    block["content"] = [{"type": "text", "text": "timed out"}]
    part = {"function_response": {"name": "get_order", "response": {"error": "timed out"}}}
    for read in (with_part("anthropic", block), with_part("gemini", part)):
        assert (read.results[-1].name, read.results[-1].error) == ("get_order", "timed out")


ON_A_CLOUD = {"anthropic_version": "v", "max_tokens": 1, "messages": [USER]}


@pytest.mark.parametrize(
    ("url", "body", "model"),
    [
        (
            f"{VERTEX}/publishers/anthropic/models/claude@2025:streamRawPredict",
            ON_A_CLOUD,
            "claude@2025",
        ),
        (
            f"{BEDROCK}/model/us.anthropic.claude-v1%3A0/invoke",
            ON_A_CLOUD,
            "us.anthropic.claude-v1:0",
        ),
        (
            f"{VERTEX}/publishers/google/models/gemini-3:generateContent",
            BODIES["gemini"],
            "gemini-3",
        ),
        ("https://a.openai.azure.com/openai/deployments/d/chat/completions", {"messages": []}, "d"),
    ],
)
def test_a_cloud_names_the_model_in_the_path(url, body, model):
    read = read_request(url, body)
    assert (read.model, read.self_contained) == (model, True)


@pytest.mark.parametrize(
    ("url", "body"),
    [
        ("https://api.openai.com/v1/embeddings", {"model": "m", "input": "a"}),
        ("https://api.openai.com/v1/responses/input_tokens", BODIES["responses"]),
        ("https://api.anthropic.com/v1/messages/count_tokens", BODIES["anthropic"]),
        ("https://shop.test/surveys/1/responses", {"input": "yes"}),
        ("https://shop.test/v1/messages", {"messages": [USER]}),
        (URLS["chat"], {"messages": 7}),
        (URLS["chat"], [1]),
        ("http://[", {}),
    ],
)
def test_other_requests_are_not_model_requests(url, body):
    assert read_request(url, body) is None


@pytest.mark.parametrize(
    ("api", "changes"),
    [
        *((api, {"a_key_of_next_year": 1}) for api in APIS),
        *((api, {"tools": [{"type": "next_years_tool"}]}) for api in APIS),
        ("chat", {"web_search_options": {}}),
        ("chat", {"models": ["a", "b"]}),
        ("responses", {"prompt": {"id": "pmpt_1"}}),
        ("responses", {"conversation": "conv_1"}),
        ("responses", {"background": True}),
        ("responses", {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}),
        ("responses", {"input": [{"type": "web_search_call", "id": "ws_1"}]}),
        ("anthropic", {"mcp_servers": [{"url": "https://a.test"}]}),
        ("anthropic", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("gemini", {"cached_content": "cachedContents/1"}),
        ("gemini", {"tools": [{"googleSearch": {}}]}),
        ("gemini", {"generationConfig": {"routingConfig": {"autoMode": {}}}}),
        *(
            ("chat", {"model": name})
            for name in (
                *("@preset/support", "openai/gpt-4o@preset/support", "openrouter/auto", ""),
                *("openai/gpt-4o:online", "gpt-4o-search-preview", "sonar-pro", "model-router"),
                "arn:aws:bedrock:us-east-1:1:prompt/A",
            )
        ),
    ],
)
def test_a_request_that_may_lean_on_the_provider_is_not_self_contained(api, changes):
    assert not request(api, **changes).self_contained


def test_settings_that_are_switched_off_lean_on_nothing():
    assert request("responses", background=False, prompt=None, include=[]).self_contained


LINK, DATA = "https://shop.test/a.png", "data:image/png;base64,AA=="


@pytest.mark.parametrize(
    ("api", "part", "contained"),
    [
        *((api, {"type": "next_years_part"}, False) for api in APIS),
        ("chat", {"type": "image_url", "image_url": {"url": DATA}}, True),
        ("chat", {"type": "image_url", "image_url": {"url": LINK}}, False),
        ("chat", {"type": "file", "file": {"file_id": "f"}}, False),
        ("chat", {"type": "file", "file": {"file_data": LINK}}, False),
        ("responses", {"type": "input_image", "image_url": DATA}, True),
        ("responses", {"type": "input_image", "image_url": LINK}, False),
        ("responses", {"type": "input_file", "file_id": "f"}, False),
        ("anthropic", {"type": "image", "source": {"type": "base64"}}, True),
        ("anthropic", {"type": "document", "source": {"type": "file"}}, False),
        (
            "anthropic",
            {
                "type": "tool_result",
                "tool_use_id": "c1",
                "content": [{"type": "image", "source": {"type": "url"}}],
            },
            False,
        ),
        ("gemini", {"inline_data": {"data": "AA=="}}, True),
        ("gemini", {"fileData": {"fileUri": LINK}}, False),
        ("gemini", {"functionResponse": {"name": "a", "parts": [{"fileData": {}}]}}, False),
    ],
)
def test_only_content_that_the_request_carries_is_self_contained(api, part, contained):
    assert with_part(api, part).self_contained is contained


def test_earlier_responses_and_items_are_given_as_references():
    items = [
        {"type": "item_reference", "id": "msg_1"},
        {"id": "fc_1"},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "reasoning", "id": "rs_2", "encrypted_content": "sealed"},
    ]
    read = request("responses", previous_response_id="resp_1", input=items)
    assert (read.references, read.self_contained) == (("resp_1", "msg_1", "fc_1", "rs_1"), True)


@pytest.mark.parametrize("api", APIS)
def test_a_response_reads_the_same_whole_or_streamed(api):
    calls = [("get_order", {"order_id": "A17"}), ("get_time", {})]
    say = Say("Let me look that up.", calls, usage=(1000, 50), cached=200)
    for read in both_ways(api, say, request(api).model):
        assert (read.text, read.stop_reason, read.error, read.unread) == (say.text, None, None, ())
        assert named(read.calls) == [(*call, None) for call in calls]
        assert read.ids and {call.id for call in read.calls} - {""} <= set(read.ids)
        assert (read.usage.prompt_tokens, read.usage.completion_tokens) == (1000, 50)
        assert 0.0001 < asyncio.run(priced(read.usage)).cost < 0.002


def test_geminis_stream_may_come_as_one_list_and_its_thoughts_are_billed_but_not_said():
    chunks = fake.gemini_events(Say("It has shipped."))
    chunks[0]["candidates"][0]["content"]["parts"].insert(0, {"text": "Hmm", "thought": True})
    chunks[-1]["usageMetadata"] |= {"thoughtsTokenCount": 900, "totalTokenCount": 915}
    read = whole("gemini", chunks)
    assert (read.text, read.usage.completion_tokens) == ("It has shipped.", 905)


@pytest.mark.parametrize("api", APIS)
def test_a_cut_reply_says_so(api):
    assert {read.stop_reason for read in both_ways(api, Say("It", finish="length"))} == {
        "truncated"
    }


def test_a_prompt_that_gemini_blocks_is_filtered():
    body = {"promptFeedback": {"blockReason": "OTHER"}}
    for read in (whole("gemini", body), streamed("gemini", [body])):
        assert (read.stop_reason, read.outage) == ("content_filter", False)


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_finish_reason_is_no_whole_reply(api):
    for read in both_ways(api, Say("It is", finish="next_years_reason")):
        assert read.outage and read.error


@pytest.mark.parametrize("api", APIS)
def test_a_stream_that_ends_early_or_holds_an_error_is_an_outage(api):
    opening = WRITERS[api][1](Say("It has shipped."))[:2]
    cut = streamed(api, opening)
    assert cut.outage and cut.is_incomplete and "ended before" in cut.error
    failed = streamed(api, [*opening, {"error": {"type": "overloaded_error", "message": "Busy"}}])
    assert failed.outage and not failed.is_incomplete and "Busy" in failed.error


@pytest.mark.parametrize(
    ("status", "message", "outage", "lasting"),
    [
        (429, "Slow down", True, False),
        (529, "Overloaded", True, False),
        (401, "Who?", True, True),
        (400, "API key not valid", True, True),
        (400, "Invalid schema for function 'get_order'", False, False),
    ],
)
def test_an_error_is_an_outage_by_the_rule_for_our_own_requests(status, message, outage, lasting):
    read = whole("gemini", {"error": {"code": status, "message": message}}, status)
    assert (read.outage, read.lasting, read.error_status) == (outage, lasting, status)
    assert message in read.error and "hunter2" not in read.error


def test_calls_that_the_provider_ran_are_read_with_their_results():
    mcp = {"type": "mcp_call", "id": "1", "name": "refund", "arguments": '{"a": 1}', "output": "ok"}
    search = {"type": "web_search_call", "id": "2", "action": {"query": "A17"}}
    clock = [
        {"type": "clock_call", "call_id": "3"},
        {"type": "clock_call_output", "call_id": "3", "output": "noon"},
    ]
    patch = {"type": "custom_tool_call", "call_id": "4", "name": "patch", "input": "+a"}
    read = whole("responses", {"output": [mcp, search, *clock, patch]})
    assert named(read.provider_calls) == [
        ("refund", {"a": 1}, "ok"),
        ("web_search", {"query": "A17"}, None),
        ("clock", {}, "noon"),
    ]
    assert (named(read.calls), read.unread) == ([("patch", {"input": "+a"}, None)], ())

    use = {"type": "mcp_tool_use", "id": "1", "name": "refund", "input": {"a": 1}}
    result = {"type": "mcp_tool_result", "tool_use_id": "1", "content": "ok"}
    read = whole("anthropic", {"content": [use, result]})
    assert (named(read.provider_calls), read.calls) == ([("refund", {"a": 1}, "ok")], ())

    parts = [{"executableCode": {"code": "1+1"}}, {"codeExecutionResult": {"output": "2"}}]
    candidate = {"content": {"parts": parts}, "groundingMetadata": {"webSearchQueries": ["A17"]}}
    assert named(whole("gemini", {"candidates": [candidate]}).provider_calls) == [
        ("code_execution", {"code": "1+1"}, {"output": "2"}),
        ("google_search", {"queries": ["A17"]}, None),
    ]


def choice(finish="stop", **message):
    return {"choices": [{"message": {"content": "Hi", **message}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("chat", choice(tool_calls=[{"type": "novel"}])),
        ("chat", choice(content=[{"type": "novel"}])),
        ("chat", choice(novel=[{"name": "search"}])),
        ("responses", {"output": [{"type": "novel"}]}),
        ("responses", {"output": [{"type": "message", "content": [{"type": "novel"}]}]}),
        ("anthropic", {"content": [{"type": "novel"}]}),
        ("gemini", {"candidates": [{"content": {"parts": [{"novel": {}}]}}]}),
    ],
)
def test_a_form_that_is_not_known_is_named(api, body):
    read = whole(api, body)
    assert read.error is None and ["novel" in form for form in read.unread] == [True]


def test_a_stop_for_calls_that_are_not_there_is_unread():
    assert whole("chat", choice("tool_calls")).unread


@pytest.mark.parametrize("api", APIS)
def test_an_event_that_is_not_known_is_named_and_the_rest_is_read(api):
    first, *others = WRITERS[api][1](Say("It has shipped."))
    read = streamed(api, [first, ("novel", {"novel": 1}), *others])
    assert (read.text, ["novel" in form for form in read.unread]) == ("It has shipped.", [True])


def test_a_body_that_only_the_agents_client_can_read_is_no_outage():
    binary = read_response(request("anthropic"), 200, "application/vnd.amazon.eventstream", b"\0")
    queued = whole("responses", {"background": True, "status": "queued", "output": []})
    for read in (binary, queued):
        assert (read.error, read.outage, len(read.unread)) == (None, False, 1)


ODD = [None, 7, float("inf"), "", "x", [], [7], [[]], {}, {"type": []}, True]


def every_place(value):
    return {path[:end] for path in leaves(value) for end in range(1, len(path) + 1)}


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS)
def test_any_value_in_any_place_gives_a_reading_and_never_raises(api):
    body, events = (write(Say("Hi", [("a", {"b": 1})])) for write in WRITERS[api])
    events = [event[1] if isinstance(event, tuple) else event for event in events]
    for odd in ODD:
        for path in every_place(BODIES[api]):
            read = read_request(URLS[api], replaced(BODIES[api], path, odd))
            assert read is None or isinstance(read.model, str)
        for read_as, value in ((whole, body), (streamed, events)):
            for path in every_place(value):
                assert isinstance(read_as(api, replaced(value, path, odd)).text, str)


def test_reading_traffic_loads_no_http_client_and_no_price_list():
    code = "import sys, turngate.llm.traffic; print(*{'yarl', 'genai_prices'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
