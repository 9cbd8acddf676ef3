import json
import stat

import pytest

from tests.internal_builders import call, make_case, make_results
from turngate import limits
from turngate.errors import UsageError
from turngate.results.file import dump_results, parse_results, read_results, write_results


@pytest.fixture
def results():
    schema = {"metric": "json_schema", "schema": {"type": "object"}}
    rich = {"input": "q", "evaluations": [schema], "expected_tools": [{"name": "t", "count": 2}]}
    return make_results(
        (make_case("plain", ("q", "1"), ("r", "2")), ["1", "3"]),
        (make_case("rich é", rich), [("{}", call("t", a=[1.0, None]))]),
    )


def test_results_come_back_as_they_were_written(results, tmp_path):
    write_results(results, tmp_path / "new" / "results.json")

    assert read_results(tmp_path / "new" / "results.json").model_dump() == results.model_dump()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_another_program_opens(results, encoding):
    data = dump_results(results).decode().replace("\n", "\r\n").encode(encoding)

    assert parse_results(data, "r.json").model_dump() == results.model_dump()


def test_a_rewrite_keeps_the_files_mode_and_a_link_to_it(results, tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o600)
    link.symlink_to(real)

    write_results(results, link)

    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert real.read_bytes() == dump_results(results)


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
def test_a_damaged_file_is_refused_with_the_place_and_cause(results, damage, message):
    document = json.loads(dump_results(results))
    damage(document)

    with pytest.raises(UsageError, match=f"^r.json: .*{message}"):
        parse_results(json.dumps(document).encode(), "r.json")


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
def test_what_is_not_json_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        parse_results(data, "r.json")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(limits.RESULTS_FILE_BYTES + 1)

    with pytest.raises(UsageError, match="at most 1,024 MiB"):
        read_results(tmp_path / "huge.json")
