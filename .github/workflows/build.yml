# This workflow has passed actionlint, but has never been run.
name: Build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: cuda
          create-args: --channel conda-forge cuda-nvcc-tools=13.0 cuda-nvcc-impl=13.0 cuda-cudart-dev=13.0
      - run: .ci/run
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: dist/
      - run: scripts/test-native --collect test-data
      - uses: actions/upload-artifact@v4
        with:
          name: test-data
          path: test-data/

  windows:
    needs: linux
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: test-data
          path: test-data
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
      - run: scripts/test-native test-data
        shell: msys2 {0}

  macos:
    needs: linux
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: test-data
          path: test-data
      - run: scripts/test-native test-data
