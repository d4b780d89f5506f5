# `gitgen init --ci github` writes this, filled in for your repository.
# GitHub's Ubuntu runners come with Helm and kustomize.
# It acts as a GitHub App that may write contents and pull requests: GITHUB_TOKEN's pushes would not start verify.
name: Retry failed jobs in staging
on:
  schedule:
    - cron: "*/30 * * * *"
  workflow_dispatch:
concurrency: gitgen-retry-staging
permissions:
  contents: read
env:
  GITGEN_URL: https://git.example.com/gitgen.git
jobs:
  retry:
    runs-on: ubuntu-latest
    # An app's token expires after an hour, so each job makes its own, and ends before that.
    timeout-minutes: 30
    steps:
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.GITGEN_APP_CLIENT_ID }}
          private-key: ${{ secrets.GITGEN_APP_PRIVATE_KEY }}
      - uses: actions/checkout@v4
        with:
          ref: main
          fetch-depth: 0
          token: ${{ steps.app.outputs.token }}
      - name: Install gitgen
        run: pipx install "git+$GITGEN_URL"
      - name: Set up the identity and the cluster
        env:
          KUBECONFIG_DATA: ${{ secrets.READ_ONLY_KUBECONFIG }}
        run: |
          git config user.name gitgen
          git config user.email gitgen@example.com
          mkdir -p ~/.kube && printf "%s" "$KUBECONFIG_DATA" > ~/.kube/config
      - run: gitgen retry --env staging --pr
        env:
          GH_TOKEN: ${{ steps.app.outputs.token }}
