name: Turngate

on:
  push:
    branches: [main] # stores the baseline
  pull_request: # compares with it, and comments
  workflow_dispatch: # reruns the chosen branch
    inputs:
      filter:
        description: Run only the cases whose name contains this

permissions:
  contents: write
  pull-requests: write

jobs:
  turngate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v6 # the model that reads replies when the suite has no judge
        with:
          path: ${{ runner.temp }}/_github_home/.cache/huggingface/hub/models--MoritzLaurer--*
          key: turngate-reader-image-8e7e5af
      - uses: OWNER/turngate@main
        with:
          suite: turngate.yaml
          filter: ${{ inputs.filter }}
          # requirements: requirements.txt
        # env:
        #   OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v7 # the results and the HTML report
        if: always()
        with:
          name: turngate
          path: turngate-results
