import anthropic
from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, query, tool
from refunds import refund

TRACING = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1"}


@tool("refund", refund.__doc__, {"order": str})
async def refund_tool(args):
    return {"content": [{"type": "text", "text": refund(**args)}]}


def stream(messages, conversation):
    options = ClaudeAgentOptions(
        tools=[],
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[refund_tool])},
        allowed_tools=["mcp__shop__refund"],
        env=TRACING if "traceparent" in conversation else {},
    )
    return query(prompt=messages[-1]["content"], options=options)


async def text(messages, conversation):
    return [message async for message in stream(messages, conversation)][-1].result


def loop_text(messages):
    """A tool loop on Anthropic's SDK, in which only the model's requests have spans."""
    client, history = anthropic.Anthropic(), messages[-1:]
    while True:
        said = client.messages.create(model="claude-sonnet-4-5", max_tokens=99, messages=history)
        block = said.content[0]
        if block.type == "text":
            return block.text
        result = {"type": "tool_result", "tool_use_id": block.id, "content": refund(**block.input)}
        history += [
            {"role": "assistant", "content": said.content},
            {"role": "user", "content": [result]},
        ]
