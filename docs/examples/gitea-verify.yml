# `gitgen init --ci gitea` writes this, filled in for your repository.
# It needs no secret and no cluster. It runs git itself, since gitgen's image has no Node.js for an action.
name: Verify pull requests
on:
  pull_request:
jobs:
  verify:
    runs-on: ubuntu-latest
    container: registry.example.com/gitgen:TAG
    steps:
      - env:
          SERVER: ${{ github.server_url }}
          REPOSITORY: ${{ github.repository }}
          GITEA_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          BASE: ${{ github.base_ref }}
        run: |
          # git gets the token for this one server, and it is never written to disk.
          # shellcheck disable=SC2016
          git config --global "credential.$SERVER.helper" '!f() { echo username=gitgen; echo "password=$GITEA_TOKEN"; }; f'
          git config --global user.name gitgen
          git config --global user.email gitgen@example.com
          git clone --quiet "$SERVER/$REPOSITORY.git" "$HOME/repo"
          cd "$HOME/repo"
          git fetch --quiet origin "refs/pull/$NUMBER/head"
          git checkout --quiet --detach FETCH_HEAD
          # Without --strict, a merge that would disturb jobs is only a warning.
          gitgen verify --strict --against "origin/$BASE"
