# An example workflow for GPU CI: copy it to .github/workflows/. Each vendor's runner checks its
# backend, runs the quick suite, and compares it with that runner's last good run of main.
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

      - name: Build
        run: scripts/setup && ninja -C build product

      - name: Check the backend
        run: build/solvebench check --backend "$BACKEND" --junit junit.xml

      - name: Fetch the baseline
        id: baseline
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: solvebench-${{ matrix.vendor }}-${{ github.sha }}
          restore-keys: solvebench-${{ matrix.vendor }}-

      - name: Run the quick suite
        env:
          REPEAT: ${{ github.event_name == 'push' && 20 || 1 }}
        run: |
          set -- --backend "$BACKEND" --repeat "$REPEAT" --out run
          if [ -d baseline ]; then set -- "$@" --baseline baseline; fi
          build/solvebench run "$@"

      - name: Compare with the baseline
        if: steps.baseline.outputs.cache-matched-key != ''
        run: build/solvebench compare baseline run --markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Make this run the baseline
        if: github.event_name == 'push'
        run: rm -rf baseline && cp -r run baseline

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: baseline
          key: solvebench-${{ matrix.vendor }}-${{ github.sha }}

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
