# Builds and tests the packages. A tag that starts with "v" also publishes them; a rerun skips published ones.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --no-self-update
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # One abi3 wheel serves Python 3.11 and later.
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - run: python scripts/check_packages.py wheel --dist dist
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
          overwrite: true

  sources:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --no-self-update
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - run: python scripts/check_packages.py sdist pip-git cargo-git crate --dist dist
      - run: cargo package --locked --workspace --exclude ketlearn-python
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
          overwrite: true

  publish:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [wheels, sources]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --no-self-update
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
      - name: Publish the crates that crates.io does not have
        shell: bash
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          crates=$(cargo metadata --no-deps --format-version 1 |
            jq -r '.packages[] | select(.publish != []) | "\(.name)@\(.version)"')
          arguments=()
          for crate in $crates; do
            # Inside the workspace, `cargo info` would find the local crate.
            if (cd "$RUNNER_TEMP" && cargo info --quiet --registry crates-io "$crate" > /dev/null); then
              echo "$crate is already published"
            else
              arguments+=(--package "$crate")
            fi
          done
          if [[ ${#arguments[@]} -gt 0 ]]; then
            cargo publish --locked "${arguments[@]}"
          fi
