name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    # The real node is built from Debian's packages.
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # git does not read a checkout that belongs to another user.
      - run: chown -R "$(id -u)" .
      - run: .ci/run
