"""A Python agent whose replies a test scripts, run through `turngate.api`."""

import json

from turngate import api

# Gives the replies that script.json lists for an input: the next at each call, then the last.
PUPPET = """
import json, time

class RateLimit(Exception):
    status_code = 429

def reply(messages):
    said = messages[-1]["content"]
    with open("said.log", "a+") as log:
        log.seek(0)
        asked = log.read().splitlines().count(said)
        print(said, file=log)
    replies = json.load(open("script.json"))[said]
    reply = replies[min(asked, len(replies) - 1)]
    if reply == "429":
        raise RateLimit("slow down")
    if reply == "hang":
        time.sleep(600)
    return reply
"""


class Puppet:
    def __init__(self, project):
        self.project = project
        project.agent(PUPPET)

    def run(self, turn, *replies, suite=None, **choices):
        """One case of that turn, beside one that always passes."""
        self.project.write("script.json", json.dumps({"go": replies, "steady": ["yes"]}))
        self.project.write("said.log", "")
        steady = {"name": "steady", "input": "steady", "ground_truth": "yes"}
        case = {"name": "case", "turns": [{"input": "go", **turn}]}
        path = self.project.suite(case, steady, **(suite or {}))
        return api.run(path, **{"concurrency": 1, **choices})

    def turn(self, turn, reply, **choices):
        return self.run(turn, reply, **choices).results[0].turns[0]

    def compare(self, turn, before, *after, **choices):
        base = self.run(turn, before, repeats=3, **choices)
        return api.compare(base, self.run(turn, *after, baseline=base, **choices))

    @property
    def calls(self):
        return (self.project.folder / "said.log").read_text().splitlines().count("go")
