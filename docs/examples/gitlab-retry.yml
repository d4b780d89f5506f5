# `gitgen init --ci gitlab` writes this, filled in for your repository.
# READ_ONLY_KUBECONFIG is a file variable, and GITLAB_TOKEN a protected project token with the api and
# write_repository scopes. Rotate the token before its expiry date.
gitgen-retry-staging:
  image: registry.example.com/gitgen:TAG
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: gitgen-retry-staging
  variables:
    GIT_DEPTH: "0"
  script:
    - export KUBECONFIG="$READ_ONLY_KUBECONFIG"
    - git config --global safe.directory "$CI_PROJECT_DIR"
    - git config user.name gitgen
    - git config user.email gitgen@example.com
    - git remote set-url origin "https://gitgen:$GITLAB_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git"
    - gitgen retry --env staging --pr
