# For a tag such as v0.1.0: builds a wheel and an archive for each machine, tries the wheel, and drafts a release.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup update stable && rustup default stable
      - run: python3 -m venv "$RUNNER_TEMP/venv" && "$RUNNER_TEMP/venv/bin/pip" install wheel
      - run: echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - run: box/build && box/pack
      - name: Install the wheel, and compare outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          pip install --no-index "$GITHUB_WORKSPACE"/target/dist/*.whl
          equivfuzz compare tac tac --cases 100
          equivfuzz compare tac cat --cases 100 && status=0 || status=$?
          test "$status" = 1
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test "$(equivfuzz --version)" = "equivfuzz ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist/

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*.whl ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
