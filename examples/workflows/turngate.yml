name: Turngate

on:
  push:
    branches: [main] # stores the baseline
  pull_request: # compares with it, and comments
  workflow_dispatch: # reruns the chosen branch
    inputs:
      filter:
        description: Run only the conversations whose name contains this

permissions:
  contents: write
  pull-requests: write

jobs:
  turngate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/turngate@main
        with:
          suite: turngate.yaml
          filter: ${{ inputs.filter }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: turngate
          path: turngate-results
