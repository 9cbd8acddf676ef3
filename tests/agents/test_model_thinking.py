"""What a model's reasoning needs from the history that it is sent back in."""

from tests.agents.running import run_suite
from tests.fakes.http_server import Raw
from tests.fakes.model_server import ModelServer

TURNS = [{"input": "A"}, {"input": "B", "retrieval_context": ["A passage."]}, {"input": "C"}]


def last_history(folder, provider, answer):
    with ModelServer(Raw(answer)) as server:
        agent = {"type": provider, "model": "m", "base_url": server.base_url}
        run_suite(folder, agent, [{"name": "three", "turns": TURNS}])
    return server.requests[-1].json["messages"]


def test_signed_thinking_is_dropped_once_what_came_before_it_has_changed(tmp_path):
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "s"}
    text = {"type": "text", "text": "Yes."}
    history = last_history(tmp_path, "anthropic", {"content": [thinking, text]})
    assert [message["content"] for message in history] == ["A", [thinking, text], "B", [text], "C"]


def test_reasoning_content_goes_back_with_every_message(tmp_path):
    plain = {"role": "assistant", "content": "Yes.", "reasoning_content": "Hmm."}
    signed = {**plain, "reasoning_details": [{"signature": "s"}]}
    history = last_history(tmp_path, "openai", {"choices": [{"message": signed}]})
    assert history[1::2] == [signed, plain]
