# KUBECONFIG is a file variable, and GITLAB_TOKEN a protected project token with the api and write_repository scopes.
# Rotate the token before its expiry date.
default:
  # Built from gitgen's Dockerfile. Write its name here: a fork's pipeline does not get this project's variables.
  image: registry.example.com/gitgen
  before_script:
    - git config --global safe.directory "$CI_PROJECT_DIR"
variables:
  GIT_DEPTH: "0"

retry:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: gitgen-retry
  script:
    - git config user.name gitgen
    - git config user.email gitgen@example.com
    - git remote set-url origin "https://gitgen:$GITLAB_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git"
    - gitgen retry --env staging --pr

verify:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # In a fork's pipeline, origin is the fork, whose copy of the target branch may be old.
    - git fetch "https://gitlab-ci-token:$CI_JOB_TOKEN@$CI_SERVER_FQDN/$CI_MERGE_REQUEST_PROJECT_PATH.git"
      "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    # Without --strict, a merge that would disturb jobs is only a warning.
    - gitgen verify --strict
