# An example workflow for GPU CI: copy it to .github/workflows/. Each vendor's runner checks its
# backend, and times the quick suite on it and on the previous commit's in the same rounds.
name: gpu

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    # Do not let a pull request from a fork run on your own machines.
    if: github.event_name == 'push' || !github.event.pull_request.head.repo.fork
    strategy:
      fail-fast: false
      matrix:
        include:
          - { vendor: nvidia, backend: cuda }
          - { vendor: amd, backend: hip }
    runs-on: [self-hosted, linux, "${{ matrix.vendor }}"]
    env:
      BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Build
        run: scripts/setup && ninja -C build product

      - name: Build the commit that this one replaces
        env:
          # A pull request is checked out merged, so its first parent is the base.
          OLD: ${{ github.event_name == 'push' && !github.event.created && github.event.before || 'HEAD^' }}
        run: |
          mkdir old && git archive "$OLD" | tar -x -C old
          old/scripts/setup && ninja -C old/build product

      - name: Check the backend
        run: build/solvebench check --backend "$BACKEND" --junit junit.xml

      - name: Time the old and the new backend together
        run: build/solvebench run --backend "$BACKEND" --against old/build --out run

      - name: Fail if a case got wrong or slower
        if: ${{ !cancelled() && hashFiles('run/results.csv') != '' }}
        run: build/solvebench compare run --markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.vendor }}
          path: |
            run
            junit.xml

  vendors:
    needs: gate
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4

      - name: Draw both vendors in one report
        run: |
          scripts/setup && ninja -C build solvebench
          build/solvebench report nvidia/run amd/run --out report

      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
