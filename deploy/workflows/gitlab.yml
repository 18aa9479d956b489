# Runs `threadsmith scan`. GitLab starts no pipeline for a comment or a time by itself, so add:
# - a pipeline schedule on the default branch;
# - a pipeline trigger token, and a webhook for comments and issues whose URL is
#   SERVER/api/v4/projects/PROJECT-ID/ref/DEFAULT-BRANCH/trigger/pipeline?token=TRIGGER-TOKEN;
# - the masked, protected variables GITLAB_TOKEN and ANTHROPIC_API_KEY, with the environment scope threadsmith.
threadsmith:
  # For bubblewrap, the runner must be privileged. Choose an image with Go and your gates' toolchains.
  image: golang:1.26-trixie
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE =~ /^(schedule|trigger|web)$/
  needs: []
  inherit:
    default: false
  # One scan serves every ticket, so they run one at a time.
  resource_group: threadsmith
  environment:
    name: threadsmith
    action: access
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
    - apt-get update -qq && apt-get install -qq --no-install-recommends bubblewrap git-lfs nodejs npm
    - npm install --global @anthropic-ai/claude-code
    - |
      source=$(mktemp -d)
      git init --quiet "$source"
      git -C "$source" fetch --quiet --depth 1 'SOURCE_URL' 'SOURCE_REF'
      git -C "$source" checkout --quiet FETCH_HEAD
      program="$CI_PROJECT_DIR/.threadsmith-ci/program-$(git -C "$source" rev-parse HEAD)"
      if [ ! -x "$program" ]; then
        rm -f .threadsmith-ci/program-*
        CGO_ENABLED=0 go build -C "$source" -trimpath -o "$program" ./cmd/threadsmith
      fi
    - XDG_CACHE_HOME="$CI_PROJECT_DIR/.threadsmith-ci" "$program" scan --config threadsmith.yaml
