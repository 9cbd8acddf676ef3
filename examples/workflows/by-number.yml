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
      - uses: OWNER/turngate@main
        with:
          pr-number: ${{ inputs.pr-number }}
          commit-status: true
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
