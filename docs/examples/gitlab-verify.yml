# `gitgen init --ci gitlab` writes this, filled in for your repository.
# It needs no secret and no cluster. The image is written here, since a fork's pipeline does not get this project's
# variables.
gitgen-verify:
  image: registry.example.com/gitgen:TAG
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - git config --global safe.directory "$CI_PROJECT_DIR"
    # In a fork's pipeline, origin is the fork, whose copy of the target branch may be old.
    - git fetch "https://gitlab-ci-token:$CI_JOB_TOKEN@$CI_SERVER_FQDN/$CI_MERGE_REQUEST_PROJECT_PATH.git"
      "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    # Without --strict, a merge that would disturb jobs is only a warning.
    - gitgen verify --strict
