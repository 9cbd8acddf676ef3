name: Turngate on the runner
description: Turngate without a container, for agents on localhost or on the runner's toolchains.

inputs:
  suite:
    description: >-
      The suite file. Several, or globs, one a line; each gets its own baseline and comment.
    default: turngate.yaml
  name:
    description: >-
      Replaces the suite's name, to keep apart several runs of one suite, such as one for each
      model.
  working-directory:
    description: >-
      Where the suite runs. Paths in the other inputs start here, except `results` and
      `output-dir`.
    default: "."
  agent:
    description: A Python agent as `module:function`, in place of the suite's.
  requirements:
    description: >-
      The agent's requirements file or project folder, installed into an environment of its own.
      A project gets the versions in its lock file. Several, one a line.
  python:
    description: >-
      The interpreter for the agent and its code graders, or the one that `requirements` starts
      from.
  repeats:
    description: >-
      Trials of each case on a pull request. The default yields to a higher
      `execution.repeats` in the suite.
    default: "1"
  confirm:
    description: >-
      The most extra trials for a case that looks newly broken. Empty leaves it to the
      suite.
  live:
    description: Call the model for every conversation, and reuse none of the base's responses.
    default: "false"
  concurrency:
    description: Conversations run at once. Empty leaves it to the suite.
  filter:
    description: >-
      Run only the cases whose name contains this, or matches it as a glob. Several, one a
      line. Such a run is never green and stores nothing.
  paths:
    description: >-
      Globs, one a line. When no changed file matches, and no file of the suite changed, nothing
      runs and the step is green.
  shard:
    description: >-
      Run only the I-th of N parts, as `I/N`. A shard stores and posts nothing; give all of them
      to `results`.
  results:
    description: >-
      Compare and publish these results and run nothing. Files, folders or globs, one a line, from
      the workspace.
  baseline:
    description: >-
      A results file, read from the base commit so that a pull request cannot edit it. Empty uses
      the stored baseline.
  baseline-branch:
    description: The branch on which runs of a base branch store their results.
    default: turngate-baselines
  baseline-repeats:
    description: >-
      Trials of each case on a base branch. `auto` runs five of a case with no history, then one,
      and more where a result surprises.
    default: auto
  baseline-fallback:
    description: >-
      With no baseline, `run` runs the base commit too, and `none` reports that there is none.
    default: none
  control:
    description: >-
      `auto` runs a conversation on the base commit's own agent before it blocks. `off` decides
      from history alone.
    default: auto
  baselines-kept:
    description: How many baselines are kept for each suite and base branch.
    default: "100"
  base-branches:
    description: >-
      Branches that store baselines, beside the default branch. Names or globs, one a line.
  fail-on:
    description: >-
      What fails the step: `regression`, `weakened` (also a suite that checks less than on the
      base), `failure` (also any failing case) or `never`.
    default: regression
  pr-number:
    description: The pull request that a dispatched run is about. Empty finds it by the branch.
  comment:
    description: >-
      Whether to comment on the pull request: `true`, `false`, or `on-failure` to stay silent
      until there is something to fix.
    default: "true"
  comment-author:
    description: >-
      The login that `github-token` comments as. Needed only for a GitHub App's token.
  template:
    description: A Jinja2 template that replaces the comment, or overrides some of its blocks.
  commit-status:
    description: >-
      Also post the verdict as a commit status, which a dispatched rerun can turn green.
    default: "false"
  output-dir:
    description: >-
      Where results and reports go, from the workspace. Each suite gets a folder in it.
    default: turngate-results
  github-token:
    description: For comments, statuses and baselines. The agent never gets it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: >-
      `pass`, `regressed`, `inconclusive`, `no_baseline` or `skipped`; the worst of several suites.
    value: ${{ steps.turngate.outputs.verdict }}
  newly-failing:
    description: How many turns newly fail.
    value: ${{ steps.turngate.outputs.newly-failing }}
  fixed:
    description: How many turns are fixed.
    value: ${{ steps.turngate.outputs.fixed }}
  fails-on-base:
    description: How many turns fail here and on the base commit's own agent too.
    value: ${{ steps.turngate.outputs.fails-on-base }}
  known-failures:
    description: How many turns fail that the suite marks as `known_failure`.
    value: ${{ steps.turngate.outputs.known-failures }}
  weakened:
    description: In how many ways the suites check less than on the base.
    value: ${{ steps.turngate.outputs.weakened }}
  unchanged:
    description: How many cases were answered wholly from the base's recorded responses.
    value: ${{ steps.turngate.outputs.unchanged }}
  results-path:
    description: The results file, from the workspace. One line for each suite.
    value: ${{ steps.turngate.outputs.results-path }}
  diff-path:
    description: The comparison as JSON. One line for each suite.
    value: ${{ steps.turngate.outputs.diff-path }}
  comment-path:
    description: The comment as Markdown. One line for each suite.
    value: ${{ steps.turngate.outputs.comment-path }}
  report-path:
    description: The HTML report. One line for each suite.
    value: ${{ steps.turngate.outputs.report-path }}

runs:
  using: composite
  steps:
    # For Turngate alone: the job's own `python` stays as it is, and runs the agent.
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - id: turngate
      shell: bash
      env:
        TURNGATE_PYTHON: ${{ steps.install.outputs.python }}
        TURNGATE_LIBRARY_FOLDER: ${{ steps.install.outputs.libraries }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_WORKING-DIRECTORY: ${{ inputs.working-directory }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_REPEATS: ${{ inputs.repeats }}
        INPUT_CONFIRM: ${{ inputs.confirm }}
        INPUT_LIVE: ${{ inputs.live }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_FILTER: ${{ inputs.filter }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BASELINE-BRANCH: ${{ inputs.baseline-branch }}
        INPUT_BASELINE-REPEATS: ${{ inputs.baseline-repeats }}
        INPUT_BASELINE-FALLBACK: ${{ inputs.baseline-fallback }}
        INPUT_CONTROL: ${{ inputs.control }}
        INPUT_BASELINES-KEPT: ${{ inputs.baselines-kept }}
        INPUT_BASE-BRANCHES: ${{ inputs.base-branches }}
        INPUT_FAIL-ON: ${{ inputs.fail-on }}
        INPUT_PR-NUMBER: ${{ inputs.pr-number }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT-AUTHOR: ${{ inputs.comment-author }}
        INPUT_TEMPLATE: ${{ inputs.template }}
        INPUT_COMMIT-STATUS: ${{ inputs.commit-status }}
        INPUT_OUTPUT-DIR: ${{ inputs.output-dir }}
        INPUT_GITHUB-TOKEN: ${{ inputs.github-token }}
      # With `exec`, a cancellation reaches Turngate, which then saves what it has.
      run: |
        export LD_LIBRARY_PATH="$TURNGATE_LIBRARY_FOLDER${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        exec "$TURNGATE_PYTHON" -I -m turngate action
