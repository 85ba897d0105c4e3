# Ship or block a compiler: builds with both releases where there is no GPU, then runs both packs on one GPU.
# Include this in .gitlab-ci.yml, and start a pipeline with, say, OLD=nvrtc==12.8.93 and NEW=nvrtc==12.9.86.
.drop:
  rules:
    - if: $OLD && $NEW
  timeout: 1h
  variables:
    LANEWISE: "." # a clone or a wheel of Lanewise
    TARGET: sm_90 # the GPU runner's architecture

drop-build:
  extends: .drop
  stage: build
  image: python:3.12
  script:
    - pip install "${LANEWISE}[nvrtc]"
    # Exit 1 is for the diff to judge: kernels that fail to compile travel in the pack.
    - lanewise build --target "$TARGET" --toolchain "$OLD" --out packs/old || test $? = 1
    - lanewise build --target "$TARGET" --toolchain "$NEW" --out packs/new || test $? = 1
  artifacts:
    paths: [packs]

drop-gate:
  extends: .drop
  needs: [drop-build]
  tags: [nvidia]
  before_script:
    - python3 -m venv .venv
    - .venv/bin/pip install "${LANEWISE}[cuda13]"
  script:
    - .venv/bin/lanewise run --device cuda --prebuilt packs/old --out results/old || test $? = 1
    - .venv/bin/lanewise run --device cuda --prebuilt packs/new --out results/new || test $? = 1
    - .venv/bin/lanewise diff results/old results/new --out results
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/diff.xml
