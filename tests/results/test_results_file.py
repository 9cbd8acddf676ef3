import json
import os
import stat
import threading

import pytest

from tests.builders import as_json, call, exchange, make_case, make_results
from turngate import api, limits


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def opened(data):
        (tmp_path / "r.json").write_bytes(data)
        return api.load_results("r.json")

    return opened


@pytest.fixture(scope="module")
def results():
    schema = {"metric": "json_schema", "schema": {"type": "object"}}
    rich = {"input": "q", "evaluations": [schema], "expected_tools": [{"name": "t", "count": 2}]}
    return make_results(
        (make_case("plain", ("q", "1"), ("r", "2")), ["1", "3"]),
        (make_case("rich é", rich), [("{}", call("t", a=[1.0, None]))]),
    )


def test_results_come_back_as_they_were_written(results, tmp_path):
    api.save_results(results, tmp_path / "new" / "results.json")

    assert api.load_results(tmp_path / "new" / "results.json").model_dump() == results.model_dump()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_another_program_opens(results, opened, encoding):
    data = (
        json.dumps(as_json(results), indent=1, ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode(encoding)
    )

    assert opened(data).model_dump() == results.model_dump()


def test_results_open_from_a_pipe(results, tmp_path):
    file, pipe = tmp_path / "results.json", tmp_path / "pipe"
    api.save_results(results, file)
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[file.read_bytes()], daemon=True).start()

    assert api.load_results(pipe).model_dump() == results.model_dump()


def test_a_rewrite_keeps_the_files_mode_and_a_link_to_it(results, tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o600)
    link.symlink_to(real)

    api.save_results(results, link)

    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert json.loads(real.read_bytes()) == as_json(results)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(schema_version=2, results="new shape"), "format 2.*upgrade Turngate"),
        (lambda d: d.pop("schema_version"), "not a results file"),
        (lambda d: d["results"][0]["turns"][1].pop("passed"), r"results\[0\].turns\[1\].passed"),
        (lambda d: d["results"].clear(), "holds no conversation"),
        (lambda d: d["results"].pop(), "has no result"),
        (lambda d: d["results"].append(d["results"][0]), 'trial 1 of "plain" is there twice'),
        (lambda d: d["results"][0]["turns"].pop(), "1 turns here and 2 elsewhere"),
        (lambda d: d["results"][0]["turns"].reverse(), "its turn_index is 1"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place_and_cause(results, opened, damage, message):
    document = as_json(results)
    damage(document)

    with pytest.raises(api.UsageError, match=f"^r.json: .*{message}"):
        opened(json.dumps(document).encode())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b" \n", "empty"),
        (b"[" * 200_000, "nested too deeply"),
        (b"\x1f\x8b\x08\xff\xfe", "not text"),
        (b"9" * 5_000, "overlong number"),
    ],
    ids=["empty", "deep", "binary", "long"],
)
def test_what_is_not_json_is_refused(opened, data, message):
    with pytest.raises(api.UsageError, match=message):
        opened(data)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(limits.RESULTS_FILE_BYTES + 1)

    with pytest.raises(api.UsageError, match="at most 1,024 MiB"):
        api.load_results(tmp_path / "huge.json")


def test_a_stored_turns_errors_may_stand_in_any_order(opened):
    case = make_case("cut", {"input": "q", "expected_tools": ["save"]})
    stored = as_json(make_results((case, [exchange("Half", stop_reason="truncated")])))
    [turn] = stored["results"][0]["turns"]
    errors = ["the reply was cut off at the token limit", "missing `save`, called no tool"]
    assert turn["errors"] == errors
    turn["errors"] = errors[::-1]

    assert list(opened(json.dumps(stored).encode()).results[0].turns[0].errors) == errors


def test_a_stored_check_that_was_not_graded_stays_errored(opened):
    stored = as_json(make_results((make_case("judged", ("q", "1")), ["1"])))
    [turn] = stored["results"][0]["turns"]
    turn["metric_results"][0].update(score=None, passed=None, errored=True, reason="no judge")
    turn.update(passed=False, errors=["`answer` was not graded: no judge"])

    assert opened(json.dumps(stored).encode()).results[0].outcome == "errored"
