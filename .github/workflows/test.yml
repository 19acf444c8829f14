name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - if: runner.os == 'Linux'
        # Ubuntu's AppArmor otherwise denies bubblewrap its user namespace.
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap git-crypt git-lfs
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: brew install git-crypt git-lfs
      - if: runner.os == 'Linux'
        run: cargo fmt --check && cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast
