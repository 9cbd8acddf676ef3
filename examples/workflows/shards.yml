name: Turngate

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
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
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          fail-on: never # the job below gives the verdict
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: turngate-results
          overwrite: true

  turngate:
    needs: shard
    if: always() # a skipped job would pass as a required check
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: downloaded-shards
      - uses: OWNER/turngate@main
        with:
          results: downloaded-shards
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: turngate
          path: turngate-results
          overwrite: true
