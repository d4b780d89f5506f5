# `gitgen init --ci gitea` writes this, filled in for your repository.
# It acts as the user whose token is in GITGEN_TOKEN: pushes with the job's own token would not start verify.
# It runs git itself, since gitgen's image has no Node.js for an action.
name: Retry failed jobs in staging
on:
  schedule:
    - cron: "*/30 * * * *"
  workflow_dispatch:
jobs:
  retry:
    runs-on: ubuntu-latest
    container: registry.example.com/gitgen:TAG
    steps:
      - env:
          SERVER: ${{ github.server_url }}
          REPOSITORY: ${{ github.repository }}
          GITEA_TOKEN: ${{ secrets.GITGEN_TOKEN }}
          KUBECONFIG_DATA: ${{ secrets.READ_ONLY_KUBECONFIG }}
        run: |
          # git gets the token for this one server, and it is never written to disk.
          # shellcheck disable=SC2016
          git config --global "credential.$SERVER.helper" '!f() { echo username=gitgen; echo "password=$GITEA_TOKEN"; }; f'
          git config --global user.name gitgen
          git config --global user.email gitgen@example.com
          git clone --quiet "$SERVER/$REPOSITORY.git" "$HOME/repo"
          cd "$HOME/repo"
          git checkout --quiet main
          mkdir -p ~/.kube && printf "%s" "$KUBECONFIG_DATA" > ~/.kube/config
          gitgen retry --env staging --pr
