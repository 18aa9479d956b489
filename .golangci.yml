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
        pure:
          files: ["**/stages/decide/**", "**/stages/ticket/**", "**/markers/**", "!$test"]
          list-mode: strict
          # Only these may be imported, since none of them is used for I/O.
          allow:
            [bytes$, cmp$, encoding/json$, errors$, fmt$, html$, iter$, maps$, math$, net/url$, path$, regexp$, slices$, sort$, strconv$,
             strings$, time$, unicode, github.com/yuin/goldmark, golang.org/x/text, github.com/agnivade/levenshtein,
             threadsmith/config$, threadsmith/markers,
             threadsmith/tracker$, threadsmith/stages/ticket$, threadsmith/internal/digest$, threadsmith/internal/lists$,
             threadsmith/internal/plaintext$, threadsmith/internal/scope$]
        gates:
          files: ["**/stages/gates/**"]
          deny:
            - {pkg: threadsmith/stages/ticket, desc: &gates gates know no tickets}
            - {pkg: threadsmith/stages/project, desc: *gates}
            - {pkg: threadsmith/stages/decide, desc: *gates}
            - {pkg: threadsmith/stages/read, desc: *gates}
            - {pkg: threadsmith/stages/guidance, desc: *gates}
            - {pkg: threadsmith/stages/status, desc: *gates}
            - {pkg: threadsmith/markers$, desc: *gates}
            - {pkg: threadsmith/tracker, desc: *gates}
        shell:
          files: ["**/stages/gates/shell/**"]
          deny: [{pkg: threadsmith/internal/sandbox, desc: &shell shell only parses}, {pkg: threadsmith/internal/workspace, desc: *shell}]
        reading:
          files: ["**/stages/read/**", "**/stages/project/**"]
          deny:
            - {pkg: threadsmith/stages/gates, desc: &reading reading a ticket runs nothing}
            - {pkg: threadsmith/stages/prompt, desc: *reading}
        toolkit:
          files: ["**/stages/toolkit/**"]
          deny: [{pkg: threadsmith/stages/ticket, desc: the tools also serve work that has no ticket}]
        pulltext:
          files: ["**/stages/pulltext/**"]
          deny: [{pkg: threadsmith/stages/job, desc: a pull request is also opened with no job}]
        shared:
          files:
            ["**/internal/agent/**", "**/internal/sandbox/**", "**/internal/workspace/**", "**/internal/lease/**", "**/internal/lessons/**",
             "**/internal/mdfile/**", "**/internal/playbook/**", "**/internal/stats/**"]
          deny:
            - {pkg: threadsmith/stages, desc: &shared what serves several layers knows none of them}
            - {pkg: threadsmith/scanner, desc: *shared}
        stages:
          files: ["$all", "!**/stages/*.go"]
          deny:
            - {pkg: threadsmith/stages/plan, desc: &stage only package stages runs a stage; what stages share goes in job or writer}
            - {pkg: threadsmith/stages/parts, desc: *stage}
            - {pkg: threadsmith/stages/forge, desc: *stage}
            - {pkg: threadsmith/stages/repair, desc: *stage}
            - {pkg: threadsmith/stages/address, desc: *stage}
            - {pkg: threadsmith/stages/review, desc: *stage}
        index:
          files: ["**/scanner/index/**"]
          deny:
            - {pkg: threadsmith/scanner$, desc: &index the index only reads}
            - {pkg: threadsmith/stages$, desc: *index}
            - {pkg: threadsmith/stages/job, desc: *index}
        temporal:
          files: ["$all", "!$test", "!**/internal/fleet/**"]
          deny: [{pkg: go.temporal.io, desc: all of Temporal is in internal/fleet}]
        fakes:
          files: ["$all", "!$test", "!**/internal/fake/**"]
          deny: [{pkg: threadsmith/internal/fake, desc: fakes are for tests}, {pkg: threadsmith/internal/expect, desc: it is for tests}]
        adapters:
          # The demo is a local project by definition.
          files: ["$all", "!$test", "!**/cmd/**", "!**/internal/fake/**", "!**/internal/demo/**"]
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
