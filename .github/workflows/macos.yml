# Runs the tests that need no rig on a Mac. The rig itself needs Linux.
name: macOS

on: [push, pull_request]

permissions:
  contents: read

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: cargo build --locked
      - run: cargo test --locked --no-fail-fast --lib -p crewline-protocol -p crewline-hub -p crewline-station
      - run: cargo test --locked -p crewline-hub --test sqlite
