# The full tier on each vendor's GPU, every night. Copy this to .github/workflows/, and drop the vendors that you lack.
name: Conformance
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  LANEWISE: "." # a clone or a wheel of Lanewise
jobs:
  conformance:
    name: ${{ matrix.vendor }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { vendor: nvidia, extra: cuda13, device: cuda }
          - { vendor: amd, extra: rocm, device: hip }
          - { vendor: intel, extra: sycl, device: "sycl:gpu" }
    runs-on: [self-hosted, linux, "${{ matrix.vendor }}"]
    timeout-minutes: 120
    env:
      EXTRA: ${{ matrix.extra }}
      DEVICE: ${{ matrix.device }}
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "${LANEWISE}[$EXTRA]"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      # If your lanewise.toml requires a device, give each vendor a file of its own with --config.
      - name: Run
        run: lanewise run --device "$DEVICE" --tier full --out results
      - name: Report
        if: always() && hashFiles('results/results.jsonl') != ''
        run: lanewise report results --out results --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: lanewise-${{ matrix.vendor }}
          path: results
