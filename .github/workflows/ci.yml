name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # Debian has Chromium as a package, and the sandbox's tests need namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$PWD" && rustup component add clippy rustfmt
      - run: .ci/run

  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, executable: workdsh }
          - { os: macos-latest, executable: workdsh }
          - { os: windows-latest, executable: workdsh.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      WORKDSH_BIN: target/release/${{ matrix.executable }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Test the crates (the end-to-end tests need Linux)
        run: cargo test --locked --workspace --lib
      - run: cargo build --release --locked
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: workdsh-${{ matrix.os }}
          path: dist
