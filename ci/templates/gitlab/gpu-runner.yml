# Tests each pipeline on a GPU runner of your own, which needs Python 3.11 or later. Include this in .gitlab-ci.yml.
lanewise:
  tags: [nvidia]
  timeout: 30m
  variables:
    LANEWISE: "." # a clone or a wheel of Lanewise
  before_script:
    - python3 -m venv .venv
    - .venv/bin/pip install "${LANEWISE}[cuda13]"
  script:
    # Naming the device makes a runner that has lost its GPU fail. Add your own tests' paths to run those instead.
    - .venv/bin/lanewise run --device cuda --out results
  after_script:
    - .venv/bin/lanewise report results
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/report.xml
