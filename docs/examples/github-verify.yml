# It needs no secret and no cluster.
name: Verify retries
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install gitgen
        run: pipx install "git+${{ vars.GITGEN_URL }}"
      - run: gitgen verify
