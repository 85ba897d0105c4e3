# The full tier over four GPU runners of one kind, in scheduled pipelines. The runners need Python 3.11 or later.
# Include this in .gitlab-ci.yml.
lanewise-shard:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  parallel: 4
  tags: [nvidia]
  timeout: 1h
  variables:
    LANEWISE: "." # a clone or a wheel of Lanewise
  before_script:
    - python3 -m venv .venv
    - .venv/bin/pip install "${LANEWISE}[cuda13]"
  script:
    - .venv/bin/lanewise run --device cuda --tier full -n auto --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  # One shard may fall short of [require] and exit 6. The merge judges that, and refuses a shard that did not run.
  allow_failure:
    exit_codes: 6
  artifacts:
    when: always
    paths: [shards]

lanewise-verdict:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: always
  needs: [lanewise-shard]
  image: python:3.12
  variables:
    LANEWISE: "."
  before_script:
    - python3 -m venv .venv
    - .venv/bin/pip install "$LANEWISE"
  script:
    - .venv/bin/lanewise merge shards/* --out results
  after_script:
    - .venv/bin/lanewise report results
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/report.xml
