"""A judge model on loopback."""

import json

from tests.fakes.model_server import ModelServer


class Judge(ModelServer):
    """`decide` gets the material to grade, and returns a score, a whole verdict or a response."""

    def __init__(self, decide=lambda _: 1):
        super().__init__(lambda received: _answer(decide(_material(received))))

    def suite_keys(self, model="judge"):
        judge = {"type": "openai", "model": model, "base_url": self.base_url, "max_retries": 0}
        return {"judge": judge}

    @property
    def shown(self):
        return [_material(received) for received in self.requests]


def _material(received):
    return json.loads(next(m["content"] for m in received.json["messages"] if m["role"] == "user"))


def _answer(verdict):
    if isinstance(verdict, int | float):
        verdict = {"reason": "So.", "score": float(verdict)}
    return json.dumps(verdict) if isinstance(verdict, dict) else verdict
