# Ship or block a compiler: builds with both releases where there is no GPU, then runs both packs on one GPU.
# Copy this to .github/workflows/.
name: Compiler drop
on:
  workflow_dispatch:
    inputs:
      old:
        description: The toolchain in use, such as nvrtc==12.8.93
        required: true
      new:
        description: The toolchain to judge, such as nvrtc==12.9.86
        required: true
      target:
        description: The GPU runner's architecture
        default: sm_90
permissions:
  contents: read
env:
  LANEWISE: "." # a clone or a wheel of Lanewise
jobs:
  build:
    strategy:
      matrix:
        side: [old, new]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      TOOLCHAIN: ${{ inputs[matrix.side] }}
      TARGET: ${{ inputs.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "${LANEWISE}[nvrtc]"
      # Exit 1 is for the diff to judge: kernels that fail to compile travel in the pack.
      - name: Build
        run: lanewise build --target "$TARGET" --toolchain "$TOOLCHAIN" --out pack || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.side }}
          path: pack

  gate:
    needs: build
    runs-on: [self-hosted, linux, nvidia]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: "{old,new}"
          path: packs
      - name: Install
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install "${LANEWISE}[cuda13]"
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      - name: Run both
        run: |
          lanewise run --device cuda --prebuilt packs/old --out results/old || test $? = 1
          lanewise run --device cuda --prebuilt packs/new --out results/new || test $? = 1
      - name: Judge
        run: lanewise diff results/old results/new --out results --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: verdict
          path: results
