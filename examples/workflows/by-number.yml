name: Turngate by number

on:
  workflow_dispatch:
    inputs:
      pr-number:
        description: The pull request
        type: number
        required: true
      commit:
        description: The full SHA of its head
        required: true

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  turngate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ inputs.commit }}
          persist-credentials: false
      - uses: actions/cache@v6 # the model that reads replies when the suite has no judge
        with:
          path: ${{ runner.temp }}/_github_home/.cache/huggingface/hub/models--MoritzLaurer--*
          key: turngate-reader-image-8e7e5af
      - uses: OWNER/turngate@main
        with:
          pr-number: ${{ inputs.pr-number }}
          commit-status: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
