name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: cachix/install-nix-action@v31
      - run: scripts/test

  nix:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: cachix/install-nix-action@v31
      - run: nix flake check --no-build --all-systems
      - run: nix flake check --print-build-logs
      - name: Run the end-to-end tests on the Nix-built images
        run: scripts/test e2e
        env:
          MCP_BOX_SOURCE: nix
          MCP_BOX_TEST_PASSES: plain

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: scripts/brew-packages check
      - run: make -j3 && make install PREFIX="$HOME/.local"
      - run: make -j3 unit && build/unit
      - name: Build what a release would
        run: scripts/release binary build/release images/pins.json
