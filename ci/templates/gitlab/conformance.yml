# The full tier on each vendor's GPU, in scheduled pipelines. The runners need Python 3.11 or later.
# Include this in .gitlab-ci.yml, and drop the vendors that you lack.
conformance:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel:
    matrix:
      - { VENDOR: nvidia, EXTRA: cuda13, DEVICE: cuda }
      - { VENDOR: amd, EXTRA: rocm, DEVICE: hip }
      - { VENDOR: intel, EXTRA: sycl, DEVICE: "sycl:gpu" }
  tags: [$VENDOR]
  timeout: 2h
  variables:
    LANEWISE: "." # a clone or a wheel of Lanewise
  before_script:
    - python3 -m venv .venv
    - .venv/bin/pip install "${LANEWISE}[$EXTRA]"
  script:
    # If your lanewise.toml requires a device, give each vendor a file of its own with --config.
    - .venv/bin/lanewise run --device "$DEVICE" --tier full --out results
  after_script:
    - .venv/bin/lanewise report results
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/report.xml
