"""An agent that asks a loopback model, and then passes the answer through code of its own."""

import json

from tests.fakes.rule_model import RuleModel

NAMES = ("a", "b", "c", "d")

AGENT = """\
import json, os, urllib.request

def reply(messages, conversation):
    case, trial, usage = conversation["case"], conversation["trial"], {{}}

    def ask(instructions, text):
        sent = [{{"role": "system", "content": instructions}}, {{"role": "user", "content": text}}]
        request = urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions",
            json.dumps({{"model": "small", "messages": sent}}).encode(),
            {{"content-type": "application/json"}},
        )
        response = json.load(urllib.request.urlopen(request))
        for key, tokens in response["usage"].items():
            if key in ("prompt_tokens", "completion_tokens"):
                usage[key] = usage.get(key, 0) + tokens
        return response["choices"][0]["message"]["content"]

    {first}
    answer = ask({prompt}, messages[-1]["content"])
    return {{"text": "lost" if {slips} else answer, "usage": usage}}
"""


def agent(prompt="'Be brief.'", slips="False", first="pass"):
    """Each argument is Python, which may use `case` and `trial`."""
    return {"agent.py": AGENT.format(prompt=prompt, slips=slips, first=first)}


def suite(model, names=NAMES, **keys):
    fields = {
        "name": "shop",
        "agent": {"type": "python", "callable": "agent:reply"},
        "execution": {"model_hosts": [model.host], "concurrency": 2},
        "test_cases": [{"name": name, "input": name, "ground_truth": "42"} for name in names],
    }
    return {"turngate.yaml": json.dumps({**fields, **keys})}


class Provider(RuleModel):
    """Answers 42, unless `is_wrong` holds for the prompt."""

    def __init__(self):
        super().__init__(lambda prompt: "7" if self.is_wrong(prompt) else self.right)
        self.is_wrong = lambda prompt: False
        self.right = "42"

    def drift(self, *names):
        self.is_wrong = lambda prompt: prompt.said in names
