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
      - uses: actions/checkout@v4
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
      - uses: actions/checkout@v4
      - uses: cachix/install-nix-action@v31
      - run: nix flake check --no-build --all-systems
      - run: nix flake check --print-build-logs
      - name: Run the end-to-end tests on the Nix-built images
        run: scripts/test e2e
        env:
          MCP_BOX_SOURCE: nix
          MCP_BOX_TEST_PASSES: plain

  # The init is a Linux program, which the macOS runner has no compiler for.
  init:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: make PKG_CONFIG=true build/init/arm64
      - uses: actions/upload-artifact@v4
        with:
          name: test-init
          path: build/init/arm64

  macos:
    needs: init
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: test-init
          path: inits
      - run: scripts/brew-packages check
      - run: make -j3 all unit INIT_FROM=inits
      - run: build/unit
