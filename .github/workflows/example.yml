# Both actions, as this commit has them, on examples/finance.
name: Example

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  container:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: turngate
        uses: ./
        with:
          working-directory: examples/finance
          fail-on: failure
      - name: The report is where the output says, and is the runner's
        env:
          REPORT: ${{ steps.turngate.outputs.report-path }}
        run: test -s "$REPORT" && test -O "$REPORT"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: turngate
          path: turngate-results

  host:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: turngate
        uses: ./host
        with:
          working-directory: examples/finance
          name: finance-on-the-runner
          fail-on: failure
          comment: on-failure
      - name: The report is where the output says
        env:
          REPORT: ${{ steps.turngate.outputs.report-path }}
        run: test -s "$REPORT"
