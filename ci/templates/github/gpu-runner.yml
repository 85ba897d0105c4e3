# Tests each push on a GPU runner of your own. Copy this to .github/workflows/.
# It has no pull_request trigger, because that would run a fork's code on your machine.
name: GPU tests
on:
  push:
  workflow_dispatch:
permissions:
  contents: read
env:
  LANEWISE: "." # a clone or a wheel of Lanewise
jobs:
  test:
    runs-on: [self-hosted, linux, nvidia]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "${LANEWISE}[cuda13]"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      # Naming the device makes a runner that has lost its GPU fail. Add your own tests' paths to run those instead.
      - name: Run
        run: lanewise run --device cuda --out results
      - name: Report
        if: always() && hashFiles('results/results.jsonl') != ''
        run: lanewise report results --out results --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: lanewise
          path: results
