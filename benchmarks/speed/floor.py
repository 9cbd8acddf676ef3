"""The least that any tool must do: hold the conversations, check each turn, write JSON."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

import aiohttp


async def converse(
    session: aiohttp.ClientSession, url: str, model: str, inputs: list[str]
) -> list[str]:
    messages, replies = [], []
    for text in inputs:
        messages.append({"role": "user", "content": text})
        async with session.post(url, json={"model": model, "messages": messages}) as response:
            message = (await response.json())["choices"][0]["message"]
        messages.append(message)
        replies.append(message["content"])
    return replies


async def main(cases_file: str, url: str, model: str, concurrency: str) -> None:
    slots = asyncio.Semaphore(int(concurrency))

    async def check(case: dict[str, Any]) -> list[dict[str, Any]]:
        async with slots:
            replies = await converse(session, url, model, [t["input"] for t in case["turns"]])
        return [
            {**turn, "response": reply, "passed": turn["ground_truth"] in reply}
            for turn, reply in zip(case["turns"], replies, strict=True)
        ]

    async with aiohttp.ClientSession() as session:
        results = await asyncio.gather(*map(check, json.loads(Path(cases_file).read_bytes())))
    Path("floor.json").write_text(json.dumps(results))
    sys.exit(not all(turn["passed"] for case in results for turn in case))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
