"""The same job in pydantic-evals, with the floor's hand-written aiohttp loop as its task."""

import asyncio
import json
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
from floor import converse
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from pydantic_evals.reporting import EvaluationReportAdapter


@dataclass
class EachTurn(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> dict[str, bool]:
        pairs = zip(ctx.expected_output, ctx.output, strict=True)
        return {f"turn {n}": truth in reply for n, (truth, reply) in enumerate(pairs, 1)}


async def main(cases_file: str, url: str, model: str, concurrency: str) -> None:
    cases = [
        Case(
            name=case["name"],
            inputs=[turn["input"] for turn in case["turns"]],
            expected_output=[turn["ground_truth"] for turn in case["turns"]],
        )
        for case in json.loads(Path(cases_file).read_bytes())
    ]
    dataset = Dataset(name="speed", cases=cases, evaluators=[EachTurn()])
    async with aiohttp.ClientSession() as session:
        task = partial(converse, session, url, model)
        report = await dataset.evaluate(task, max_concurrency=int(concurrency), progress=False)
    Path("peer.json").write_bytes(EvaluationReportAdapter.dump_json(report))
    passed = [check.value for case in report.cases for check in case.assertions.values()]
    sys.exit(bool(report.failures) or not all(passed))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
