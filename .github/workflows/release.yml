# A tag such as v0.3.0 builds every wheel, replays a stored run from it on each real system, and
# publishes. Started by hand, it stops before publishing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: The tag is the package's version
        if: github.ref_type == 'tag'
        run: test "v$(python -c 'import harness; print(harness.__version__)')" = "$GITHUB_REF_NAME"
      - run: python -m builder wheels
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  replay:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          sparse-checkout: results/payment-verification # no source, so that only the wheel can run
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Install this system's wheel
        run: |
          python -m pip install --no-index --no-deps --only-binary :all: --find-links dist local-model-harness
          python -m pip install --only-binary :all: "local-model-harness[llama]"
      - name: Replay the README's run
        run: |
          harness verify results/payment-verification/SmolLM2-135M-Instruct-Q8_0-20261227-115645 --replay | tee said
          grep "verdict: identical" said
      - run: harness run payment-verification --limit 4

  publish:
    if: github.ref_type == 'tag'
    needs: replay
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # trusted publishing, so that no token is stored
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
