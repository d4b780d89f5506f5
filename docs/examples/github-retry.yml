# GitHub's Ubuntu runners come with Helm and kustomize. GITGEN_URL is gitgen's git URL.
name: Retry failed jobs
on:
  schedule:
    - cron: "*/30 * * * *"
  workflow_dispatch:
concurrency: gitgen-retry
permissions:
  contents: read
jobs:
  retry:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # An app's or a person's token: pushes made with GITHUB_TOKEN would not start verify.
          token: ${{ secrets.GITGEN_TOKEN }}
      - name: Install gitgen
        run: pipx install "git+${{ vars.GITGEN_URL }}"
      - name: Set up the identity and the cluster
        env:
          KUBECONFIG_DATA: ${{ secrets.READ_ONLY_KUBECONFIG }}
        run: |
          git config user.name gitgen
          git config user.email gitgen@example.com
          mkdir -p ~/.kube && printf "%s" "$KUBECONFIG_DATA" > ~/.kube/config
      - run: gitgen retry --env staging --pr
        env:
          GH_TOKEN: ${{ secrets.GITGEN_TOKEN }}
