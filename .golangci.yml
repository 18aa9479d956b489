version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, lll, misspell, nolintlint, revive, unconvert]
  settings:
    lll: {line-length: 140, tab-width: 4}
    depguard:
      # Imports point one way: cmd → scanner → stages → markers → tracker.
      rules:
        below-scanner:
          files: ["**/stages/**", "**/markers/**", "**/tracker/**", "**/config/**"]
          deny: [{pkg: threadsmith/scanner, desc: imports point from scanner down}]
        below-stages:
          files: ["**/markers/**", "**/tracker/**", "**/config/**"]
          deny: [{pkg: threadsmith/stages, desc: imports point from stages down}]
        below-markers:
          files: ["**/tracker/**", "**/config/**", "!$test"]
          deny: [{pkg: threadsmith/markers, desc: imports point from markers down}]
        below-tracker:
          files: ["**/config/**"]
          deny: [{pkg: threadsmith/tracker, desc: config is a leaf}]
        adapters:
          files: ["$all", "!$test", "!**/cmd/**", "!**/internal/fake/**"]
          deny:
            - {pkg: threadsmith/tracker/gitea$, desc: &adapter only cmd names adapters}
            - {pkg: threadsmith/tracker/github$, desc: *adapter}
            - {pkg: threadsmith/tracker/gitlab$, desc: *adapter}
            - {pkg: threadsmith/tracker/jira$, desc: *adapter}
            - {pkg: threadsmith/tracker/local$, desc: *adapter}
            - {pkg: threadsmith/tracker/youtrack$, desc: *adapter}
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      # The GitLab client is pinned on purpose, although it has moved.
      - {path: tracker/gitlab/, text: "SA1019: .*api/client-go"}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
