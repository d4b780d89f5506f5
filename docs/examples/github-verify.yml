# `gitgen init --ci github` writes this, filled in for your repository.
# It needs no secret and no cluster. GITGEN_URL is written here, since a pull request from a fork does not get the
# repository's variables.
name: Verify pull requests
on:
  pull_request:
  # Without this, a merge queue waits for a required check that never starts.
  merge_group:
permissions:
  contents: read
env:
  GITGEN_URL: https://git.example.com/gitgen.git
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install gitgen
        run: pipx install "git+$GITGEN_URL"
      # Without --strict, a merge that would disturb jobs is only a warning.
      - run: gitgen verify --strict --against "$BASE"
        env:
          # In a merge queue, the base includes the pull requests that are ahead of this one.
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
