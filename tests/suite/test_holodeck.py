import pytest

from turngate.api import Suite

TOP = "name: helper\ninstructions: {inline: Be brief.}\n"
OPENAI = "model: {provider: openai, name: gpt-4o}\n"
CASE = "test_cases: [{input: Hi, expected_tools: [a]}]\n"
JUDGE = "model: {provider: anthropic, name: claude}"


@pytest.fixture
def load(folder):
    return lambda *parts: folder.load("".join([TOP, *parts]), "agent.yaml")


@pytest.fixture
def problem(folder):
    return lambda *parts: folder.problem("".join([TOP, *parts]), "agent.yaml")


def metric_suite(metric):
    return OPENAI, f"evaluations: {{{JUDGE}, metrics: [{metric}]}}\n", CASE


def test_the_agent_its_tools_and_its_cases_are_read(folder):
    folder.write("bot/prompt.md", "Be brief.")
    folder.write("bot/tools/math.py", "")
    folder.write("bot/format.json", {"type": "object"})
    folder.write("bot/table.csv", "a,b")

    suite = folder.load(
        """
        name: helper
        model:
          provider: openai
          name: gpt-4o
          api_key: ${OPENAI_API_KEY}
          temperature: 0.2
          top_p: 0.9
        instructions: {file: prompt.md}
        response_format: format.json
        tools:
          - {type: function, name: add, description: Adds, file: tools/math.py, function: plus}
          - {type: function, name: neg, description: Negates, file: tools/math.py, function: neg,
             parameters: {n: {type: number}}}
        execution: {llm_timeout: 15, parallel_test_cases: 3}
        evaluations:
          model: {provider: ollama, name: llama3}
          metrics:
            - {type: geval, name: Tone, criteria: Polite, strict_mode: true, fail_on_error: true}
            - {type: standard, metric: numeric, enabled: false}
        test_cases:
          - turns:
              - input: Add them
                files: [{path: table.csv, type: csv}]
                turn_config: {program: "add(1, 2)"}
                expected_tools: [{name: add, args: {a: {fuzzy: "1"}}, count: 2}]
        """,
        "bot/agent.yaml",
    )

    agent, [case] = suite.agent, suite.test_cases
    assert Suite.model_validate(suite.model_dump()).model_dump() == suite.model_dump()
    assert (suite.name, suite.notices) == ("helper", ())
    assert (agent.type, agent.model, agent.api_key) == ("openai", "gpt-4o", "${OPENAI_API_KEY}")
    assert (agent.temperature, agent.parameters) == (0.2, {"top_p": 0.9})
    assert (agent.instructions_file, agent.response_format) == ("prompt.md", {"type": "object"})
    assert (agent.tools[0].function, agent.tools[0].parameters) == ("tools/math.py:plus", None)
    assert agent.tools[1].parameters["required"] == ["n"]
    assert (suite.execution.timeout, suite.execution.concurrency) == (15, 3)
    assert suite.judge.model == "llama3"
    assert case.name == "Add them"
    assert [(m.name, m.strict_mode) for m in case.metrics_for(case.turns[0])] == [("Tone", True)]
    assert (case.turns[0].files[0].type, case.turns[0].turn_config) == (
        "text",
        {"program": "add(1, 2)"},
    )


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("provider: ollama", ("openai", "http://localhost:11434/v1", None)),
        ("provider: ollama, endpoint: 'http://box:1/'", ("openai", "http://box:1/v1", None)),
        ("provider: ollama, endpoint: 'http://box:1/v1'", ("openai", "http://box:1/v1", None)),
        ("provider: anthropic, api_key: k", ("anthropic", None, "k")),
        (
            "provider: azure_openai, endpoint: 'https://a.example'",
            ("openai", "https://a.example", "${AZURE_OPENAI_API_KEY}"),
        ),
    ],
)
def test_each_provider_gets_its_wire_format_and_address(load, model, expected):
    agent = load(f"model: {{name: m, {model}}}\n", CASE).agent

    assert (agent.type, agent.base_url, agent.api_key) == expected


@pytest.mark.parametrize("name", ["gpt-4o", "gpt-35-turbo", "gpt-oss-20b"])
def test_a_model_that_does_not_reason_is_sent_the_default_temperature(load, name):
    assert load(f"model: {{provider: openai, name: {name}}}\n", CASE).agent.temperature == 0.3


@pytest.mark.parametrize("name", ["o3-mini", "gpt-5", "gpt-6.3-astra", "gpt-10"])
def test_a_reasoning_model_is_sent_no_sampling_settings(load, name):
    agent = load(
        f"model: {{provider: openai, name: {name}, temperature: 1, top_p: 1}}\n", CASE
    ).agent

    assert (agent.temperature, agent.parameters) == (None, {})


MCP_TOOLS = """\
tools:
  - type: mcp
    name: files
    description: Reads files
    command: npx
    args: [-y, server-filesystem, 010]
    env: {KEY: "${KEY}"}
    env_file: .env
    config: {depth: 2}
    request_timeout: 30
  - {type: mcp, name: web, transport: http, url: "http://localhost:1/mcp", headers: {A: b}}
  - {type: mcp, name: prompts_only, command: uvx, load_tools: false}
"""


def test_mcp_tools_are_read_as_servers_whose_tools_carry_their_names(load):
    suite = load(OPENAI, MCP_TOOLS, CASE)

    files, web = suite.agent.mcp_servers
    assert (files.command, files.prefix) == (("npx", "-y", "server-filesystem", "010"), "files-")
    assert files.env == {"KEY": "${KEY}", "MCP_CONFIG": '{"depth": 2}'}
    assert (web.url, web.headers, web.command) == ("http://localhost:1/mcp", {"A": "b"}, None)
    assert any("env_file" in notice and "is not read" in notice for notice in suite.notices)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("args: [a]", "the stdio transport needs `command`"),
        ("transport: http", "the http transport needs `url`"),
        ("transport: http, url: 'ws://localhost'", "is not an http or https address"),
        ("transport: sse, url: 'http://localhost'", '"sse" cannot be used'),
    ],
)
def test_an_mcp_tool_that_cannot_connect_is_refused_with_its_line(problem, fields, cause):
    refusal = problem(OPENAI, f"tools: [{{type: mcp, name: a, {fields}}}]\n", CASE)

    assert refusal.startswith("agent.yaml:4: ")
    assert cause in refusal


UNRUNNABLE = "tools: [{type: vectorstore, name: search, source: data/}]\n"


def test_a_tool_that_cannot_run_is_refused_by_name(problem):
    refusal = problem(OPENAI, UNRUNNABLE, CASE)

    assert refusal.startswith(
        'agent.yaml:4: tools item 1: the "vectorstore" tool "search" cannot run'
    )
    assert "--agent" in refusal


def test_with_another_agent_the_model_instructions_and_tools_are_not_read(folder, turngate):
    text = f"model: {{provider: other}}\ninstructions: {{file: gone.md}}\n{UNRUNNABLE}{CASE}"

    done = turngate("validate", folder.write("agent.yaml", text))

    assert (done.stdout, done.stderr) == ("agent.yaml is valid: 1 case, 1 turn\n", "")


def test_other_keys_get_one_notice(folder, load):
    folder.write("config.yaml", "providers: {}")

    [notice] = load(
        "author: A team\nobservability: {enabled: true}\nexecution: {cache_dir: c}\n",
        *metric_suite("{metric: fluency, custom_prompt: Mine, strip_whitespace: true}"),
    ).notices

    assert notice == (
        "agent.yaml: HoloDeck settings that are ignored: author, observability, "
        "execution.cache_dir, a metric's custom_prompt, a metric's strip_whitespace, "
        "the file config.yaml"
    )


@pytest.mark.parametrize(
    ("metric", "field", "value"),
    [
        ("{metric: coherence, threshold: 4, scale: 5}", "threshold", 0.8),
        ("{metric: coherence, threshold: 0.7, scale: 5}", "threshold", 0.7),
        ("{criteria: Polite, name: Tone}", "type", "geval"),
        ("{metric: numeric, response_path: 'a-b.items[0].c'}", "response_path", '"a-b".items[0].c'),
        ("{type: code, grader: 'a:b', name: Mine, fail_on_error: false}", "name", "Mine"),
    ],
)
def test_a_metric_is_translated(load, metric, field, value):
    [read] = load(*metric_suite(metric)).test_cases[0].evaluations

    assert getattr(read, field) == value


def test_a_metric_under_an_anchor_may_have_a_judge_of_its_own(load):
    suite = load(
        OPENAI,
        "test_cases:\n",
        f"  - {{input: a, evaluations: [&m {{metric: fluency, {JUDGE}}}]}}\n",
        "  - turns: [{input: b, evaluations: [*m, {<<: *m, metric: coherence}]}]\n",
    )

    judges = [metric.model for metric in suite.test_cases[1].turns[0].evaluations]
    assert [(judge.type, judge.model) for judge in judges] == [("anthropic", "claude")] * 2


@pytest.mark.parametrize("wrap", ["{}", "test_cases: {}"])
def test_cases_may_be_in_a_file_whose_attachments_lie_beside_the_agent(folder, load, wrap):
    folder.write("a.txt", "content")
    folder.write(
        "data/cases.yaml", wrap.format("[{input: Hi, files: [{path: a.txt, type: text}]}]")
    )

    [case] = load(OPENAI, "test_cases_file: data/cases.yaml").test_cases

    assert (case.file, case.turns[0].files[0].path) == ("data/cases.yaml", "a.txt")


def test_unnamed_cases_that_start_alike_keep_their_names_in_any_order(load):
    a, b = "{turns: [{input: Hi}, {input: a}]}", "{turns: [{input: Hi}, {input: b}]}"

    def names(cases):
        return [case.name for case in load(OPENAI, f"test_cases: [{cases}]").test_cases]

    assert names(f"{a}, {b}") == names(f"{b}, {a}")[::-1]
    assert len(set(names(f"{a}, {b}"))) == 2


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((OPENAI,), "the suite has no case"),
        ((OPENAI, CASE, "evaluation: {}"), 'did you mean "evaluations"?'),
        ((OPENAI, "test_cases_file: gone.yaml"), "gone.yaml: no such file"),
        ((OPENAI, CASE, "evaluations: {metrics: [{metric: fluency}]}"), "add `evaluations.model`"),
        (metric_suite("{metric: bleu, threshld: 1}"), 'did you mean "threshold"?'),
        (metric_suite("{metric: similarity}"), 'unknown metric "similarity"'),
        (("model: {provider: cohere, name: m}\n", CASE), 'unknown value "cohere"'),
        (("model: {provider: anthropic, name: m, auth_provider: bedrock}\n", CASE), '"bedrock"'),
        ((OPENAI, CASE, "tools: [{name: a, file: a.py, function: a}]"), '"a.py": no such file'),
        (
            (OPENAI, "test_cases: [{input: a, files: [{url: 'https://a.example', type: word}]}]"),
            'a: files item 1: the word file "https://a.example" cannot be sent',
        ),
    ],
)
def test_what_cannot_run_is_named(problem, parts, expected):
    assert expected in problem(*parts)
