# Runs `threadsmith scan` when a ticket, a review or a CI result calls for it.
name: threadsmith

# Each of these runs the default branch's copy of this file, so nothing from a pull request's branch gets the secrets.
on:
  issues:
    types: [labeled, unlabeled, reopened, closed]
  issue_comment:
    types: [created, edited]
  # Add any new workflow that checks pull requests. If you change `branch` in the config, change BRANCH_PREFIX in this file too.
  workflow_run:
    workflows: ["threadsmith / review", PROJECT_WORKFLOWS]
    types: [completed]
    branches: ["BRANCH_PREFIX**"]
  # These two bring the results of other CI services.
  check_suite:
    types: [completed]
  status:
  # This catches retries and lost events. In a private repository, each run is billed as a minute at least.
  schedule:
    - cron: "SCHEDULE"
  workflow_dispatch:

permissions:
  # This lets it run a red job once more before it pays for a repair.
  actions: write
  checks: read
  contents: write
  issues: write
  pull-requests: write
  statuses: read

jobs:
  threadsmith:
    # The bridge's own comments end in a record, whoever's token it holds. A person's reply may quote one.
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' ||
      (github.event_name == 'issue_comment' && !startsWith(github.event.comment.body, '[STATUS]') &&
      (!contains(github.event.comment.body, '`threadsmith v=2') || contains(github.event.comment.body, '> `threadsmith v=2'))) ||
      (github.event_name == 'issues' && github.event.sender.login != 'BOT_LOGIN' && !startsWith(github.event.label.name, 'threadsmith:') &&
      (!github.event.label.name || github.event.label.name == 'ENROL_LABEL' || contains(github.event.issue.labels.*.name, 'ENROL_LABEL'))) ||
      (github.event_name == 'workflow_run' && github.event.workflow_run.head_repository.full_name == github.repository &&
      github.event.workflow_run.conclusion != 'skipped' && github.event.workflow_run.conclusion != 'cancelled') ||
      (github.event_name == 'check_suite' && startsWith(github.event.check_suite.head_branch, 'BRANCH_PREFIX')) ||
      (github.event_name == 'status' && github.event.state != 'pending' && contains(join(github.event.branches.*.name), 'BRANCH_PREFIX'))
    # One scan serves every ticket, so one runs and at most one waits.
    concurrency:
      group: threadsmith
      cancel-in-progress: false
    runs-on: ubuntu-latest
    # An App's token lasts an hour.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false

      # A pull request opened with the workflow's own token does not start your CI by itself.
      # For that, install a GitHub App, set this variable and this secret, and list APP-NAME[bot] under trust.bots.
      - name: Log in as a GitHub App
        id: app
        if: vars.THREADSMITH_APP_ID != ''
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.THREADSMITH_APP_ID }}
          private-key: ${{ secrets.THREADSMITH_APP_KEY }}

      - name: Do what needs no agent
        id: look
        uses: SOURCE_OWNER/SOURCE_NAME@SOURCE_REF
        with:
          config: threadsmith.yaml
          scan: no-agent
        env:
          GH_TOKEN: ${{ steps.app.outputs.token || github.token }}

      # Set up here, under the same condition, any toolchain that your gates need and the runner lacks.
      - name: Install the agent
        if: steps.look.outputs.due == 'true'
        run: npm install --global @anthropic-ai/claude-code

      - name: Run the jobs
        if: steps.look.outputs.due == 'true'
        uses: SOURCE_OWNER/SOURCE_NAME@SOURCE_REF
        with:
          config: threadsmith.yaml
        env:
          GH_TOKEN: ${{ steps.app.outputs.token || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
