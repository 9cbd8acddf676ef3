name: Turngate

on: # no `paths` here: a required check would stay pending
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions:
  contents: write
  pull-requests: write

jobs:
  turngate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        service: [billing, support]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/turngate@main
        with:
          working-directory: services/${{ matrix.service }}
          paths: |
            services/${{ matrix.service }}/**
            libs/**
            !**/README.md
