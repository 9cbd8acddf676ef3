name: Turngate

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: write
  pull-requests: write

jobs:
  turngate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        model: [small, large]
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
          name: finance-${{ matrix.model }}
        env:
          MODEL: ${{ matrix.model }}
