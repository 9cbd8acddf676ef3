name: Turngate

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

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
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/cache@v6 # the model that reads replies when the suite has no judge
        with:
          path: ~/.cache/huggingface/hub/models--MoritzLaurer--*
          key: turngate-reader-host-8e7e5af
      - uses: OWNER/turngate/host@main
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: turngate
          path: turngate-results
