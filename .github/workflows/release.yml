# Not run here: actionlint accepts it, and the scripts that it calls are tested on x86-64 Linux.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      # Lambda's provided.al2023 has glibc 2.34 and the runner a newer one, so the build is made in Lambda's own system.
      - name: Build on Amazon Linux 2023
        if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/source" --volume "$(rustc --print sysroot):/rust:ro" --workdir /source \
            amazonlinux:2023 bash -ec 'dnf install -y gcc gzip tar; PATH=/rust/bin:$PATH scripts/release dist'
      - name: Build
        if: runner.os == 'macOS'
        run: scripts/release dist

      - name: Check the archive's binary
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          scripts/check-install "$RUNNER_TEMP/serac"
      - name: Check that it needs no glibc after 2.34
        if: runner.os == 'Linux'
        run: |
          newest=$(objdump -T "$RUNNER_TEMP/serac" | grep -o 'GLIBC_2\.[0-9]*' | cut -d . -f 2 | sort -n | tail -n 1)
          test "$newest" -le 34

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # To the runner's own folder first, since the container has left dist to root.
      - name: Build and check the wheel
        run: |
          wheel=$(SERAC="$RUNNER_TEMP/serac" scripts/build-wheel "$RUNNER_TEMP/wheel")
          if [ "$RUNNER_OS" = Linux ]; then [[ $wheel == *-manylinux_2_* ]]; fi
          scripts/check-install "$wheel"
          sudo cp "$wheel" dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Serac $GITHUB_REF_NAME" dist/*
