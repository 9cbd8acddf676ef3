"""`turngate compare`: which run is better, and when its lead is chance."""

import json
import random
import re
import shlex

import pytest

from tests.builders import as_json, exchange, make_case, make_results, replay
from tests.compare.scenes import CRASH, OUTAGE, TIMEOUT, counts, task
from tests.docs.pages import blocks
from tests.fakes.model_server import ModelServer
from tests.places import ROOT
from tests.report.hostile import EVERYTHING, assert_safe_to_print


def even(passes, trials=4, size=8):
    return counts(**{f"task {n}": (passes, trials) for n in range(size)})


@pytest.fixture
def compare(turngate, tmp_path):
    def run(*options, **runs):
        for name, results in runs.items():
            path = tmp_path / f"{name}.json"
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(results if isinstance(results, dict) else as_json(results)))
        return turngate("compare", *(f"{name}.json" for name in runs), *options)

    return run


@pytest.fixture
def ranked(compare):
    def run(**runs):
        done = compare("--format", "json", **runs)
        assert done.returncode == 0, done.stderr
        found = json.loads(done.stdout)
        return found | {"runs": {each["name"]: each for each in found["runs"]}}

    return run


def test_a_clear_lead_is_best_and_wins_are_named_without_one(ranked, compare):
    good, bad = even(4), even(1)
    assert ranked(bad=bad, good=good)["best"] == "good"

    found = ranked(bad=bad, good=good, twin=good)

    assert found["best"] is None
    assert {name: run["beats"] for name, run in found["runs"].items()} == {
        "good": ["bad"],
        "twin": ["bad"],
        "bad": [],
    }
    assert found["runs"]["bad"]["pass_power_k"] == {"1": 0.25, "2": 0, "3": 0, "4": 0}
    assert found["turns"][0]["rates"]["bad"] == {"passes": 1, "trials": 4}
    shown = compare(bad=bad, good=good, twin=good).stdout
    assert "`twin` beats `bad` by 75.0 points: better in 8 conversations, worse in 0" in shown
    assert shown.endswith("No single best: `good` is level with `twin`\n")


def test_many_failing_turns_of_one_conversation_are_one_piece_of_evidence(ranked):
    long = make_case("long", *[(f"Say {n}", str(n)) for n in range(1, 21)])
    right, wrong = [str(n) for n in range(1, 21)], ["0"] * 20
    found = ranked(one=make_results((long, right)), other=make_results((long, wrong)))
    assert (found["best"], found["pairs"][0]["p_value"], len(found["turns"])) == (None, 1, 20)


def test_the_test_is_two_sided_and_allows_for_the_number_of_runs(ranked):
    good, bad = even(1, 1, size=6), even(0, 1, size=6)
    assert ranked(good=good, bad=bad)["pairs"][0]["p_value"] == pytest.approx(2 / 2**6)

    found = ranked(good=good, bad=bad, worse=bad)

    assert found["pairs"][0]["p_value"] == pytest.approx(3 * 2 / 2**6)
    assert found["best"] is None


def test_repeats_of_steady_conversations_do_not_narrow_the_interval(ranked):
    once, often = (counts(**{f"t{n}": (k * (n < 4), k) for n in range(8)}) for k in (1, 6))
    runs = ranked(once=once, often=often)["runs"]
    # Wilson's interval for 4 of 8.
    wilson = pytest.approx([0.2152, 0.7848], abs=1e-4)
    assert (runs["once"]["interval"], runs["often"]["interval"]) == (wilson, wilson)


def test_only_cases_that_are_the_same_test_in_every_run_count(ranked):
    renamed = {**task("same"), "name": "renamed"}
    easier = make_case("edited", ("Do edited", "no"))
    one = make_results((task("same"), ["done"]), (task("edited"), ["no"]), (task("mine"), ["no"]))
    other = make_results((renamed, ["done"]), (easier, ["no"]))

    found = ranked(one=one, other=other)

    assert found["conversations"] == 1
    assert [run["pass_rate"] for run in found["runs"].values()] == [1, 1]
    assert ["`mine`" in found["warnings"][0], "`edited`" in found["warnings"][1]] == [True, True]


@pytest.mark.parametrize(
    ("lost", "rate", "best"), [(OUTAGE, 1, "fast"), (TIMEOUT, 1, None), (CRASH, 0.5, None)]
)
def test_an_outage_is_no_failure_and_timeouts_win_nothing(ranked, lost, rate, best):
    lost = {**lost, "lasting": True}
    cases = [task(f"task {n}") for n in range(12)]
    fast = make_results(*((case, ["done"], ["done"], [lost], [lost]) for case in cases))
    found = ranked(fast=fast, slow=even(2, size=12))
    assert (found["runs"]["fast"]["pass_rate"], found["best"]) == (rate, best)


def test_confirming_trials_play_no_part(ranked):
    base = counts(one=(5, 5))
    confirmed = replay((task("one"), ["no"], *[["done"]] * 20), baseline=base, confirm=20)
    assert len(confirmed.results) > 1
    run = ranked(base=base, confirmed=confirmed)["runs"]["confirmed"]
    assert (run["pass_rate"], run["trials"]) == (0, 1)


def spending(*costs):
    stored = as_json(make_results((task("one"), *[[exchange("done")]] * len(costs))))
    for trial, cost in zip(stored["results"], costs, strict=True):
        usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100, "cost": cost}
        trial["turns"][0] |= {"token_usage": usage, "execution_time_ms": 1500}
    return stored


def test_spending_is_for_one_conversation_and_unknown_is_never_zero(ranked, compare):
    runs = {"dear": spending(0.02, 0.04), "cheap": spending(0.001), "partly": spending(0.01, None)}

    found = ranked(**runs, silent=counts(one=(1, 1)))["runs"]

    assert [(run["tokens"], run["cost"], run["latency_ms"]) for run in found.values()] == [
        (100, 0.03, 1500),
        (100, 0.001, 1500),
        (100, None, 1500),
        (None, None, 0),
    ]
    page = compare("--format", "html", **runs).stdout
    assert page.count("<circle") == 2
    assert "Not plotted, for want of a figure: <code>partly</code>" in page
    assert "`cheap` costs least" in compare(dear=runs["dear"], cheap=runs["cheap"]).stdout


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_it_names_the_models_and_the_ratio_of_costs_and_says_what_it_counts(compare, form):
    runs = {"dear": spending(0.08, 0.08), "cheap": spending(0.002, 0.002)}
    runs["dear"]["results"][0]["turns"][0]["models"] = ["largest"]
    text = " ".join(re.sub("</?code>", "`", compare("--format", form, **runs).stdout).split())
    assert "largest" in text
    assert "`dear` costs 40 times as much as `cheap`." in text
    assert "share of trials in which every turn of the conversation passed" in text
    assert "is how often 2 trials of a conversation all pass" in text


@pytest.mark.parametrize(("cost", "is_logarithmic"), [(0.08, True), (0.02, False)])
def test_a_logarithmic_axis_says_so(compare, cost, is_logarithmic):
    page = compare("--format", "html", dear=spending(cost), cheap=spending(0.002)).stdout
    assert ("Cost for one conversation (logarithmic)" in page) == is_logarithmic


def test_files_with_one_stem_are_told_apart_by_their_folders(ranked):
    results = counts(one=(1, 1))
    names = ["a/results", "b/results", "other"]
    assert list(ranked(**dict.fromkeys(names, results))["runs"]) == names


def test_bad_input_is_named_and_no_results_are_written_over(compare, turngate, tmp_path):
    one, lost = counts(one=(1, 1)), make_results((task("one"), [{**OUTAGE, "lasting": True}]))
    outcomes = [
        (compare(a=one), 2, "name two or more"),
        (turngate("compare", "a.json", "./a.json"), 2, "given twice"),
        (turngate("compare", "a.json", "none.json"), 2, "none.json: cannot read"),
        (
            compare(a=one, b=make_results((make_case("x", ("Hi", "1")), ["1"]))),
            2,
            "no conversation",
        ),
        (compare(a=one, b=lost), 3, "`b` lacks the most"),
        (compare("-o", "a.json", a=one, b=one), 2, "uses that file already"),
    ]
    for done, code, cause in outcomes:
        assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    for _ in range(2):
        assert compare("-o", "out.json", a=one, b=one).returncode == 0
    assert json.loads((tmp_path / "out.json").read_text())["best"] is None


def test_names_and_replies_stay_text_in_every_format(compare):
    case = make_case(EVERYTHING, (EVERYTHING, "done"))
    runs = {"<b>|`@a": make_results((case, ["done"])), "b": make_results((case, [EVERYTHING]))}
    shown = {f: compare("--format", f, **runs).stdout for f in ("terminal", "markdown", "html")}
    for text in shown.values():
        assert_safe_to_print(text)
    assert "&lt;b&gt;" in shown["html"]
    assert [tag for tag in ("<b>|", "<script>", "<img") if tag in shown["html"]] == []
    rows = [line.replace("\\|", "") for line in shown["markdown"].split("\n") if line[:1] == "|"]
    assert [row.count("|") for row in rows] == [7] * 4 + [5] * 3


@pytest.mark.slow
def test_among_equal_runs_a_win_is_rare(ranked):
    dice = random.Random(0)
    chances = [dice.random() for _ in range(12)]
    runs = [
        as_json(
            counts(
                **{
                    f"t{n}": (sum(dice.random() < p for _ in range(3)), 3)
                    for n, p in enumerate(chances)
                }
            )
        )
        for _ in range(30)
    ]
    contests = [ranked(**dict(zip("abcde", dice.sample(runs, 5), strict=True))) for _ in range(30)]
    assert sum(any(run["beats"] for run in found["runs"].values()) for found in contests) <= 3


def test_tau2_has_no_winner_between_a_run_and_its_rerun_and_both_beat_the_seed(ranked, shared_rows):
    runs = {}
    for name in ("cand_0007", "cand_0007_rerun", "seed"):
        rows = [row for row in shared_rows("tau2_airline_gptoss_rewards") if row["config"] == name]
        runs[name] = counts(**{f"task {r['task_id']}": (r["passes"], r["trials"]) for r in rows})
    first, rerun, seed = runs.values()

    together = ranked(**runs)

    assert together["best"] is None
    assert [(run["pass_rate"], run["beats"]) for run in together["runs"].values()] == [
        (0.712, ["seed"]),
        (0.694, ["seed"]),
        (0.536, []),
    ]
    assert ranked(first=first, rerun=rerun)["best"] is None
    assert ranked(seed=seed, first=first)["best"] == "first"
    assert ranked(seed=seed, rerun=rerun)["best"] == "rerun"


@pytest.mark.slow
def test_the_guides_commands_work(turngate, tmp_path, reader):
    page = [ROOT / "docs/comparing.md"]
    (tmp_path / "turngate.yaml").write_text(blocks("yaml", page)[0].text)
    lines = [shlex.split(line) for line in blocks("sh", page)[0].text.splitlines()]
    answers = {"gpt-5-mini": "Sydney. It is 30.", "gpt-5": "Canberra. It is 32.75."}
    done = []
    for words in lines:
        start = words.index("turngate")
        env = dict(word.split("=") for word in words[:start])
        with ModelServer(*[answers.get(env.get("MODEL"), "")] * 10) as server:
            env |= {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": "not-a-real-key"}
            done.append(turngate(*words[start + 1 :], env=env))

    assert [each.returncode for each in done] == [1, 0, 0, 0]
    assert done[2].stdout.endswith("`full` is best, by more than chance\n")
    assert re.search(r"mini +gpt-5-mini ", done[2].stdout), done[2].stdout
    assert (tmp_path / "models.html").read_text(encoding="utf-8").count("<circle") == 2
