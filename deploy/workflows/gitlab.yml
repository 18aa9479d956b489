# Runs `threadsmith scan` for PROJECT_PATH. This is the whole pipeline of another project, RUNNER_PATH,
# so it can neither break this project's pipeline nor start its jobs. Do not include it in .gitlab-ci.yml.
spec:
  # The webhook fills these in, as webhook.txt shows. A schedule leaves them empty.
  inputs:
    event: {default: ""}
    user: {default: ""}
    action: {default: ""}
    status: {default: ""}
    ref: {default: ""}
    comment: {default: ""}
---
threadsmith:
  # For bubblewrap, the runner must be privileged. Choose an image with Go and your gates' toolchains.
  image: golang:1.26-trixie
  variables:
    EVENT: $[[ inputs.event ]]
    EVENT_USER: $[[ inputs.user ]]
    EVENT_ACTION: $[[ inputs.action ]]
    EVENT_STATUS: $[[ inputs.status ]]
    EVENT_REF: {value: "$[[ inputs.ref ]]", expand: false}
    EVENT_COMMENT: {value: "$[[ inputs.comment ]]", expand: false}
  # An event that no rule takes makes no pipeline.
  rules:
    - if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH || $CI_PIPELINE_SOURCE !~ /^(schedule|api|trigger|web)$/
      when: never
    # The bridge's own comments end in a record, whoever's token it holds. A person's reply may quote one.
    - if: $EVENT_COMMENT =~ /\A\[STATUS\]/
      when: never
    - if: $EVENT_COMMENT =~ /\x60threadsmith v=2/ && $EVENT_COMMENT !~ /> \x60threadsmith v=2/
      when: never
    # Only the rules see a comment's text.
    - if: $EVENT == "note"
      variables: {EVENT_COMMENT: ""}
    - if: $EVENT == "issue" && $EVENT_USER != "BOT_LOGIN"
    - if: $EVENT == "merge_request" && $EVENT_ACTION =~ /^(merge|close|reopen)$/
    # If you change `branch` in the config, change it here too.
    - if: $EVENT == "pipeline" && $EVENT_STATUS =~ /^(success|failed)$/ && $EVENT_REF =~ /^BRANCH_PATTERN/
    - if: $EVENT == ""
  # One scan serves every ticket, so they run one at a time.
  resource_group: threadsmith
  timeout: 1h
  # These paths leave out all that an agent or a gate can write to: homes with logins,
  # checkouts, the mirror, build caches and transcripts.
  cache:
    key: threadsmith
    when: always
    paths:
      - .threadsmith-ci/program-*
      - .threadsmith-ci/threadsmith/*/tickets.gob.gz
  script:
    - |
      scratch=$(mktemp -d)
      trap 'rm -rf "$scratch"' EXIT
      kept="$CI_PROJECT_DIR/.threadsmith-ci"
      git init --quiet "$scratch/source"
      git -C "$scratch/source" fetch --quiet --depth 1 'SOURCE_URL' 'SOURCE_REF'
      git -C "$scratch/source" checkout --quiet FETCH_HEAD
      program="$kept/program-$(git -C "$scratch/source" rev-parse HEAD)"
      if [ ! -x "$program/threadsmith" ]; then
        rm -rf "$kept"/program-*
        bash "$scratch/source/deploy/download.sh" 'SOURCE_URL@SOURCE_REF' "$program" ||
          CGO_ENABLED=0 go build -C "$scratch/source" -trimpath -o "$program/" ./cmd/threadsmith
      fi
    # The config comes from the default branch, whatever the event.
    - |
      # shellcheck disable=SC2016
      login='!login() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; login'
      git -c credential.helper= -c credential.helper="$login" clone --quiet --depth 1 'PROJECT_URL' "$scratch/project"
      scan() { XDG_CACHE_HOME="$kept" "$program/threadsmith" scan --config "$scratch/project/threadsmith.yaml" "$@"; }
    # It exits with 3 if a job waits for an agent. Add here any toolchain that your gates need and the image lacks.
    - |
      code=0
      scan --no-agent || code=$?
      [ "$code" = 3 ] || exit "$code"
      (
        unset GITLAB_TOKEN ANTHROPIC_API_KEY
        apt-get update -qq
        apt-get install -qq --no-install-recommends bubblewrap git-lfs nodejs npm
        npm install --global @anthropic-ai/claude-code
      )
      # The image forbids Go to fetch the toolchain that a project asks for.
      unset GOTOOLCHAIN
      scan
