"""What the action sends and the fake GitHub answers, held to GitHub's OpenAPI description."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft4Validator

from tests.fakes.github import TRAFFIC_LOG
from tests.places import ROOT
from turngate.action.event import Payload
from turngate.suite.fields import Record

pytestmark = pytest.mark.heavy

TALKERS = (
    "tests/action/test_comments.py",
    "tests/action/test_pull_request_life.py::test_a_pr_breaks_turn_3_is_rerun_and_is_fixed",
    "tests/action/test_pull_request_life.py::"
    "test_a_fork_gets_its_verdict_at_once_and_its_comment_afterwards",
    "tests/action/test_broken_base.py::test_a_rejected_queue_entry_tells_its_pr_and_stores_nothing",
    "tests/action/test_broken_base.py::"
    "test_the_merge_that_breaks_main_is_red_once_and_its_pr_is_told",
    "tests/action/test_events.py::test_a_dispatch_must_have_checked_out_the_pr_that_it_names",
)
OPERATIONS = {
    "users/get-authenticated",
    "pulls/list",
    "pulls/get",
    "issues/list-comments",
    "issues/create-comment",
    "issues/update-comment",
    "repos/create-commit-status",
    "repos/list-pull-requests-associated-with-commit",
}
EVENTS = {
    "push": ("repository", "before", "forced"),
    "pull-request-synchronize": ("repository", "pull_request"),
    "merge-group-checks-requested": ("repository", "merge_group"),
    "workflow-run-completed": ("repository", "workflow_run"),
    "workflow-dispatch": ("repository",),
}


def _as_json_schema(node):
    """OpenAPI 3.0 says `nullable` where JSON Schema has a type."""
    if node.get("nullable") is True:
        del node["nullable"]
        return {"anyOf": [node, {"type": "null"}]}
    return node


class Description:
    def __init__(self, name):
        path = Path(os.environ["TURNGATE_OPENAPI"], f"{name}.json")
        self.document = json.loads(path.read_bytes(), object_hook=_as_json_schema)

    def follow(self, node):
        while "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            node = self.document["components"][kind][name]
        return node

    def operation(self, exchange):
        """Of the paths that match, the one with the most fixed words."""
        method = exchange["method"].lower()
        matches = [
            (template.count("{"), item[method])
            for template, item in self.document["paths"].items()
            if method in item
            and re.fullmatch(re.sub(r"{.*?}", "[^/]+", template), exchange["path"])
        ]
        return min(matches, key=lambda match: match[0])[1]

    def problems(self, exchange):
        operation = self.operation(exchange)
        parameters = map(self.follow, operation.get("parameters", ()))
        allowed = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
        for name, value in exchange["query"].items():
            if name in allowed:
                yield from self._against(allowed[name], int(value) if value.isdecimal() else value)
            else:
                yield f"unknown parameter {name}"
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            yield from self._against({**schema, "additionalProperties": False}, exchange["body"])
        if exchange["fault"]:
            return
        response = operation["responses"].get(str(exchange["status"]))
        if response is not None:
            schema = self.follow(response)["content"]["application/json"]["schema"]
            yield from self._against(schema, exchange["reply"])
        elif exchange["status"] not in (401, 403):  # Any operation can be refused.
            yield f"unknown status {exchange['status']}"

    def _against(self, schema, value):
        root = {"allOf": [schema], "components": self.document["components"]}
        for error in Draft4Validator(root).iter_errors(value):
            yield f"{error.json_path}: {error.message[:200]}"

    def properties(self, schema):
        schema = self.follow(schema)
        found = dict(schema.get("properties", {}))
        for part in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
            found |= self.properties(part)
        return found

    def unknown_fields(self, model, schema, names):
        properties = self.properties(schema)
        for name in names:
            if name not in properties:
                yield f"{model.__name__}.{name}"
                continue
            annotation = model.model_fields[name].annotation
            for inner in get_args(annotation) or (annotation,):
                if issubclass(inner, Record):
                    yield from self.unknown_fields(inner, properties[name], inner.model_fields)


@pytest.fixture(scope="module", params=["api.github.com", "ghes-3.19"])
def description(request):
    return Description(request.param)


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    log = tmp_path_factory.mktemp("traffic") / "github.jsonl"
    argv = [sys.executable, "-m", "pytest", "--quiet", "-m", "not heavy", *TALKERS]
    subprocess.run(argv, cwd=ROOT, env={**os.environ, TRAFFIC_LOG: str(log)}, check=True)
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_every_request_and_answer_is_as_described(description, traffic):
    problems = {
        f"{exchange['method']} {exchange['path']}: {problem}"
        for exchange in traffic
        for problem in description.problems(exchange)
    }
    assert problems == set()
    succeeded = (exchange for exchange in traffic if 200 <= exchange["status"] < 300)
    assert {description.operation(exchange)["operationId"] for exchange in succeeded} == OPERATIONS


def test_every_request_says_who_sends_it_and_which_version_it_speaks(traffic):
    for headers in (exchange["headers"] for exchange in traffic):
        assert headers["user-agent"].lower().startswith("turngate")
        assert headers["accept"] == "application/vnd.github+json"
        assert headers["x-github-api-version"] == "2022-11-28"


def test_a_wrong_request_or_answer_would_be_noticed(description, traffic):
    status = next(e for e in traffic if "/statuses/" in e["path"] and e["status"] == 201)
    for wrong in (
        {"body": {**status["body"], "state": "passed"}},
        {"body": {**status["body"], "url": ""}},
        {"query": {"force": "yes"}},
        {"reply": {**status["reply"], "id": None}},
        {"status": 200},
    ):
        assert list(description.problems({**status, **wrong})), wrong


def test_the_fields_that_we_read_are_in_the_events_payloads():
    description = Description("api.github.com")
    for event, names in EVENTS.items():
        schema = {"$ref": f"#/components/schemas/webhook-{event}"}
        assert list(description.unknown_fields(Payload, schema, names)) == [], event
