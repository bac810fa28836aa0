---
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      # The tests fetch Kubernetes, etcd and Ansible from conda-forge, with the runner's conda.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/slipway
          key: programs-${{ hashFiles('test/sandbox/programs.ts') }}
      - run: .ci/run
