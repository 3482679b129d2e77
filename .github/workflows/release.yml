# docs/internals/releasing.md says how to start it, and what to set up before the first release.
name: Release

on:
  workflow_dispatch:
    inputs:
      version:
        description: The version in Cargo.toml, such as 0.2.0. Run this on its tag, v0.2.0.
        required: true
      publish:
        description: Publish it. Otherwise it is only tested and built.
        type: boolean
        default: false

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

env:
  VERSION: ${{ inputs.version }}
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: scripts/check-version "$VERSION" "$GITHUB_REF"

  test:
    needs: version
    runs-on: ubuntu-24.04
    # As root on Debian, where the tests install what they need. Codex's sandbox needs namespaces.
    container: { image: "rust:1.95-bookworm", options: --init --privileged }
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: apt-get update -qq && apt-get install -y -qq bzip2 python3-venv
      - uses: actions/setup-node@v6
        with: { node-version: 22, package-manager-cache: false }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run --all-clients

  package:
    needs: version
    strategy:
      matrix:
        include:
          # Debian 12, since a binary needs the glibc that it was built against.
          - { name: linux-x64, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { name: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { name: darwin-x64, runner: macos-15-intel, container: "" }
          - { name: darwin-arm64, runner: macos-15, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - if: matrix.container != ''
        run: apt-get update -qq && apt-get install -y -qq python3-venv
      - name: Run the tests that need no rig
        run: |
          cargo test --locked --lib -p crewline-protocol -p crewline-hub
          cargo test --locked -p crewline-hub --test sqlite
      - run: scripts/package --repository "$REPOSITORY" --out dist
      - name: Install them, and have two agents talk
        run: |
          node tests/clients/registry.mjs dist 4873 >/dev/null &
          curl --silent --retry 10 --retry-connrefused --output /dev/null http://127.0.0.1:4873/crewline
          scripts/try-packages "$VERSION" http://127.0.0.1:4873
      - name: Keep one copy of the package that is the same everywhere
        if: matrix.name != 'linux-x64'
        run: rm "dist/crewline-$VERSION.tgz"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
          retention-days: 90

  npm:
    if: inputs.publish
    needs: [test, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: release
    permissions: { id-token: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }
      # With no `registry-url`, which would set npm up for a token.
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - name: Publish the binaries, and then what depends on them
        run: |
          # npm says nothing when trusted publishing fails, and uses any token that it can find.
          if env | cut -d= -f1 | grep -Ei '^(NODE_AUTH_TOKEN|NPM_TOKEN|npm_config_.*auth.*)$'; then
            echo "::error::Remove that token. Releases use trusted publishing alone."
            exit 1
          fi
          touch "$RUNNER_TEMP/user.npmrc" "$RUNNER_TEMP/global.npmrc"
          export npm_config_userconfig=$RUNNER_TEMP/user.npmrc npm_config_globalconfig=$RUNNER_TEMP/global.npmrc
          for name in crewline-{linux,darwin}-{x64,arm64} crewline; do
            # A run that failed halfway is run again. `verify` compares what is there already.
            if ! npm view "$name@$VERSION" version 2>/dev/null | grep -x "$VERSION"; then
              npm publish "./dist/$name-$VERSION.tgz" --provenance --access public
            fi
          done

  pypi:
    if: inputs.publish
    needs: [test, package]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: release
    permissions: { id-token: write }
    steps:
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }
      - run: rm dist/*.tgz
      # With no password it has only trusted publishing, and fails without that.
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { attestations: true, skip-existing: true }

  verify:
    needs: [npm, pypi]
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - name: Compare what the registries serve, once their caches have it
        run: |
          for _ in $(seq 20); do
            node packaging/verify.mjs dist "$VERSION" "$REPOSITORY" && exit 0
            sleep 30
          done
          exit 1
      - name: Check npm's signatures and provenance
        working-directory: ${{ runner.temp }}
        run: npm install --prefix . "crewline@$VERSION" && npm audit signatures
      - run: scripts/try-packages "$VERSION"
