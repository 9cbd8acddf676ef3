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
      - uses: OWNER/turngate@main
        with:
          name: finance-${{ matrix.model }}
        env:
          MODEL: ${{ matrix.model }}
