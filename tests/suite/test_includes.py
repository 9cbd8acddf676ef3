from pathlib import Path


def names(suite):
    return [case.name for case in suite.test_cases]


def test_included_cases_follow_the_suites_own_in_the_order_of_their_paths(folder):
    folder.write("evals/cases/b.csv", "case,input\nsheet,q")
    folder.write("evals/cases/a.yaml", "- {name: list, input: q}")
    folder.write("evals/cases/deep/c.jsonl", '{"case": "rows", "input": "q"}')
    folder.write("evals/cases/e.yml", "{name: single, input: q}")
    for other in ("README.md", ".draft.yaml", "~$b.csv"):
        folder.write(f"evals/cases/{other}", "not cases")

    suite = folder.load(
        "{include: ['cases/**'], test_cases: [{name: own, input: q}]}", "evals/suite.yaml"
    )

    assert names(suite) == ["own", "list", "sheet", "rows", "single"]
    assert suite.test_cases[2].file == "evals/cases/b.csv"


def test_a_file_is_read_once_whatever_matches_or_includes_it(folder):
    folder.write("more.yaml", "{include: suite.yaml, test_cases: [{input: more}]}")

    suite = folder.load("{include: ['*.yaml', ./more.yaml], test_cases: [{input: own}]}")

    assert names(suite) == ["own", "more"]


def test_a_name_with_brackets_and_a_folder_can_be_included_as_they_are(folder):
    folder.write("cases [new].csv", "input\na")
    folder.write("more/b.csv", "input\nb")

    assert names(folder.load("include: ['cases [new].csv', more]")) == ["a", "b"]


def test_included_cases_take_the_nearest_files_metrics(folder):
    folder.write("plain.csv", "input\na")
    folder.write("sub/own.yaml", "{evaluations: {metrics: [{metric: bleu}]}, include: '*.csv'}")
    folder.write("sub/nested.csv", "input\nb")

    suite = folder.load(
        "{evaluations: {metrics: [{metric: rouge}]}, include: [plain.csv, sub/own.yaml]}"
    )

    assert [case.evaluations[0].metric for case in suite.test_cases] == ["rouge", "bleu"]


def test_a_pattern_that_matches_nothing_is_an_error(folder):
    problem = folder.problem("include:\n  - cases/*.csv\ntest_cases: [{input: a}]")

    assert problem == 'suite.yaml:2: include item 1: "cases/*.csv" matches no file of cases'


def test_problems_of_all_files_come_together_each_under_its_file(folder):
    folder.write("a.yaml", "agent: {type: python}\ntest_cases: [{name: twice, input: a}]")
    folder.write("b.csv", "case,input\ntwice,q")
    folder.write("c.json", "")

    problems = folder.problems("nme: x\ninclude: [a.yaml, b.csv, c.json]")

    assert [problem.split(";")[0] for problem in problems] == [
        'suite.yaml:1: unknown key "nme"',
        'a.yaml:1: unknown key "agent"',
        'b.csv:2: twice: duplicate case name "twice", first used at a.yaml:2',
        "c.json: is empty, so it holds no case",
    ]


def test_a_results_file_that_a_pattern_catches_is_ignored(folder):
    folder.write("results.json", {"schema_version": 1, "results": []})
    folder.write("cases.json", [{"input": "a", "ground_truth": "b"}])

    suite = folder.load("include: '*.json'")

    assert names(suite) == ["a"]
    assert suite.notices == ("results.json: is a file that Turngate wrote, so it was ignored",)


def test_a_link_that_leads_nowhere_is_a_problem_like_any_other(folder):
    Path("loop.csv").symlink_to("loop.csv")

    assert folder.problem("include: '*.csv'").startswith("loop.csv: cannot be read")
