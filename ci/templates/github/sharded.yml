# The full tier over four GPU runners of one kind, every night. Copy this to .github/workflows/.
name: Sharded conformance
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  LANEWISE: "." # a clone or a wheel of Lanewise
jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    runs-on: [self-hosted, linux, nvidia]
    timeout-minutes: 60
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "${LANEWISE}[cuda13]"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      # One shard may fall short of [require] and exit 6. The merge judges that, and refuses a shard that did not run.
      - name: Run
        run: lanewise run --device cuda --tier full -n auto --shard "$SHARD" --out results || [ $? = 6 ]
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: results
  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "$LANEWISE"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: lanewise merge shards/* --out results
      - name: Report
        if: always() && hashFiles('results/results.jsonl') != ''
        run: lanewise report results --out results --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: lanewise
          path: results
