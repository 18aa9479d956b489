# Every key of the release's manual. Only the project "shop" is ever opened, so none of these servers is asked anything.
x-careful: &careful
  autonomy: ask
schedule: CRON_TZ=Europe/Paris */5 9-17 * * 1-5
concurrency: 2
listen: 127.0.0.1:7788
listen_token_env: BOARD_TOKEN
hooks_listen: 127.0.0.1:7789
state_dir: .git/state
fleet:
  temporal: temporal.invalid:7233
  namespace: bridge
  tls: true
  ca_file: certificates/ca.pem
  cert_file: certificates/client.pem
  key_file: certificates/client.key
  api_key_env: TEMPORAL_KEY
defaults:
  learn: {schedule: "@daily", shared: shared-lessons.md}
  limits:
    job_timeout: 45m
    lease: 90s
    backoff: 0
    ci_wait: 2h
    plans: 4
    repairs: 2
    runs: 25
    plan_size: 15
    small_plan: 3
    context: 100000
    ticket_usd: 12.5
    ticket_tokens: 5000000
    daily_usd: 80
projects:
  - name: shop
    tracker: {kind: local, path: tickets}
    host: {kind: local, path: .}
    schedule: "@every 30s"
    task_queue: small
    label: robot
    state_labels: false
    status: {approved: Doing, forged: In review, done: closed}
    trust: {approvers: writer, bots: [ci]}
    autonomy: on
    forge: external
    review: {ready: true}
    agent:
      kind: command
      command: [sh, ./agent.sh]
      model: small
      env: [MODEL_KEY, TONE=polite]
      mounts: ["~/models:ro"]
      jobs:
        review: {kind: claude, command: [claude], model: large, env: [REVIEW_KEY], mounts: ["notes:rw"]}
    sandbox:
      kind: wrapper
      command: [./box.sh, --]
      env: [GOFLAGS]
      mounts: ["~/go:rw"]
    setup: go mod download
    gates:
      - {name: test, run: go test ./..., preflight: true}
      - run: go vet ./...
    scope:
      protected: [deploy/]
      always: ["**/go.sum"]
      locks: ["migrations/**"]
    commit: {name: Shop Robot, email: robot@example.com, sign: ssh, key: keys/signing}
  - <<: *careful
    name: web
    tracker: {kind: gitea, url: "https://gitea.invalid", project: acme/web, token_env: WEB_TOKEN, ca_file: certificates/ca.pem}
    webhook_secret_env: WEB_HOOK_SECRET
    agent: {kind: codex}
    sandbox: {kind: bubblewrap}
    commit: {sign: openpgp}
  - name: api
    tracker:
      kind: jira
      url: https://jira.invalid
      project: SHOP
      user: bridge@example.com
      filter: priority = High
      issue_type: Task
      public: true
    host: {kind: github, url: "https://github.invalid", project: acme/api, app: {id: 7, key_file: keys/app.pem}}
    route: {labels: [backend], components: [API]}
    trust: {approvers: [release-managers]}
    autonomy: yolo
    forge: agent
    sandbox: {kind: seatbelt}
  - name: mobile
    tracker: {kind: youtrack, url: "https://youtrack.invalid", project: APP}
    host: {kind: gitlab, url: "https://gitlab.invalid/acme/mobile.git"}
    trust: {approvers: [release-managers]}
    autonomy: off
    agent: {kind: acp, command: [gemini, --acp]}
    sandbox: {kind: none}
  - name: site
    tracker: {kind: github, url: "https://github.invalid", project: acme/site, app: {id: 7, key_env: APP_KEY}}
