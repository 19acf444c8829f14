name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      matrix:
        include:
          # An older system gives a program that runs with older C libraries too.
          - { os: ubuntu-22.04, platform: x86_64-linux }
          - { os: macos-latest, platform: aarch64-macos }
          - { os: windows-latest, platform: x86_64-windows }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --locked --profile packaged
      - name: Check that the tag is the program's version
        run: test "$(target/packaged/agent-bridge --version)" = "agent-bridge ${GITHUB_REF_NAME#v}"
      - name: Pack the program with its manual
        run: |
          name=agent-bridge-${GITHUB_REF_NAME#v}-$PLATFORM
          mkdir archives "$name"
          cp -R ./*.md docs examples "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            cp target/packaged/agent-bridge.exe "$name"
            7z a "archives/$name.zip" "$name"
          else
            cp target/packaged/agent-bridge "$name"
            tar -czf "archives/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: archives/

  draft:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum agent-bridge-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." agent-bridge-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
