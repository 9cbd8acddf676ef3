import os

from refunds import refund
from strands import Agent, tool
from strands.models import BedrockModel


def agent_of(conversation):
    if "agent" not in conversation["state"]:
        name = "us.anthropic.claude-sonnet-4-20250514-v1:0"
        model = BedrockModel(model_id=name, endpoint_url=os.environ["MODEL_URL"], streaming=False)
        conversation["state"]["agent"] = Agent(model, tools=[tool(refund)], callback_handler=None)
    return conversation["state"]["agent"]


def result(messages, conversation):
    return agent_of(conversation)(messages[-1]["content"])


def history(messages, conversation):
    result(messages, conversation)
    return agent_of(conversation).messages


def stream(messages, conversation):
    return agent_of(conversation).stream_async(messages[-1]["content"])


def text(messages, conversation):
    return str(result(messages, conversation))
