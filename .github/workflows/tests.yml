# The suite against each supported Kafka, in containers and from jars.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  suite:
    name: Kafka ${{ matrix.kafka }} (${{ matrix.runner }})
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runner: [compose, jars]
        kafka: [2.1.1, 3.9.1, 4.0.1, 4.4.0]
        exclude:
          # Kafka's image starts at 3.7.
          - runner: compose
            kafka: 2.1.1
    env:
      GRACCHUS_CLUSTER_RUNNER: ${{ matrix.runner }}
      KAFKA_VERSION: ${{ matrix.kafka }}
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v5
      # Nothing is installed first, so that this also shows that the one command is enough.
      - run: tests/run
