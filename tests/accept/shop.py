"""An agent that does what its message says, as JSON, and ways to run and accept a suite of it."""

import json
import textwrap

AGENT = """
import json, os

STATE = {}

def reply(messages, conversation):
    script = json.load(open("script.json"))
    steps = script.get(messages[-1]["content"], "ok")
    step = steps[conversation["trial"] % len(steps)] if isinstance(steps, list) else steps
    if step == "crash":
        raise RuntimeError("boom")
    step = {"text": step} if isinstance(step, str) else step
    STATE["now"] = step.pop("state", {})
    return json.loads(json.dumps(step).replace("$KEY", os.environ.get("SHOP_API_KEY", "")))

def state(conversation):
    return STATE["now"]
"""
HEAD = """\
agent: {type: python, callable: "agent:reply"}
hooks: {state: "agent:state"}
execution: {concurrency: 1}
"""


def calling(*tools, text="ok", **args):
    return {"text": text, "tool_calls": [{"name": name, "args": args} for name in tools]}


class Shop:
    def __init__(self, project, turngate):
        self.project, self.turngate = project, turngate
        project.agent(AGENT)

    def does(self, script=None, **more):
        """Maps each message to a reply, or to a list of one for each trial."""
        self.project.write("script.json", json.dumps({**(script or {}), **more}))

    def suite(self, text):
        self.put("turngate.yaml", HEAD + textwrap.dedent(text))

    def put(self, name, text, encoding="utf-8"):
        path = self.project.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))

    def text(self, name="turngate.yaml", encoding="utf-8"):
        return (self.project.folder / name).read_bytes().decode(encoding)

    def run(self, *args, **options):
        return self.turngate("run", *args, **options)

    def accept(self, *args, **options):
        return self.turngate("accept", *args, **options)

    def accepts_all(self, *args):
        """A red run turns green. Returns what `accept` printed."""
        red = self.run(*args)
        assert red.returncode == 1, red.stdout + red.stderr
        done = self.accept("--write")
        assert done.returncode == 0, done.stderr
        green = self.run(*args)
        assert green.returncode == 0, green.stdout + green.stderr
        return done

    def leaves_all(self, *args, **options):
        """Returns why `accept --write` changed nothing."""
        before, red = self.text(), self.run(*args, **options)
        assert red.returncode in (1, 3), red.stdout + red.stderr
        done = self.accept("--write", **options)
        assert (done.returncode, done.stdout, self.text()) == (1, "", before), done.stderr
        return done.stderr
