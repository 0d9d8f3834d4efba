name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    # This image has Chromium and Docker. Ubuntu's own Chromium is a snap, which .ci/run could not use.
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        kafka: [local, docker]  # left to themselves, the tests would only ever take Docker here
    env:
      TEST_KAFKA: ${{ matrix.kafka }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "21"
      - uses: mamba-org/setup-micromamba@v2  # for the checkers that the distribution lacks
        with:
          init-shell: none
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the image and start the Compose file
        run: |
          docker compose -f deploy/compose/compose.yaml build
          docker compose -f deploy/compose/compose.yaml up --detach --wait --wait-timeout 300 worker-1 worker-2 ledger console
      - if: failure()
        run: docker compose -f deploy/compose/compose.yaml logs
