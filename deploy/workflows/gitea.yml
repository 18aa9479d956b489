# Runs `threadsmith scan` when a ticket, a review or a CI result calls for it.
# The secret THREADSMITH_TOKEN holds a token of the account that is listed under trust.bots.
name: threadsmith

# Each of these runs the default branch's copy of this file, so nothing from a pull request's branch gets the secrets.
on:
  issues:
    types: [opened, labeled, unlabeled, reopened, closed]
  issue_comment:
    types: [created, edited]
  # Add any new workflow that checks pull requests. Some versions of Gitea go by its name, and some by its file.
  workflow_run:
    workflows: ["threadsmith / review", "threadsmith-review.yml", PROJECT_WORKFLOWS]
    types: [completed]
  # This catches retries, lost events and the results of other CI services.
  schedule:
    - cron: "SCHEDULE"
  workflow_dispatch:

jobs:
  threadsmith:
    # The bridge's own comments end in a record, whoever's token it holds. A person's reply may quote one.
    if: >-
      github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' ||
      (github.event.comment && !startsWith(github.event.comment.body, '[STATUS]') &&
      (!contains(github.event.comment.body, '`threadsmith v=2') || contains(github.event.comment.body, '> `threadsmith v=2'))) ||
      (github.event.issue && !github.event.comment && github.event.sender.login != 'BOT_LOGIN') ||
      (github.event_name == 'workflow_run' &&
      github.event.workflow_run.conclusion != 'skipped' && github.event.workflow_run.conclusion != 'cancelled')
    # One scan serves every ticket. A Gitea that ignores this key runs several, which leases keep apart.
    concurrency:
      group: threadsmith
      cancel-in-progress: false
    # For bubblewrap, the runner must run jobs on its host, or have container.privileged set.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false

      - name: Fetch threadsmith
        run: |
          git init --quiet .threadsmith-action
          git -C .threadsmith-action fetch --quiet --depth 1 'SOURCE_URL' 'SOURCE_REF'
          git -C .threadsmith-action checkout --quiet FETCH_HEAD

      - name: Do what needs no agent
        id: look
        uses: ./.threadsmith-action
        with:
          config: threadsmith.yaml
          scan: no-agent
          source: SOURCE_URL@SOURCE_REF
        env:
          GITEA_TOKEN: ${{ secrets.THREADSMITH_TOKEN }}

      # Set up here, under the same condition, any toolchain that your gates need and the runner lacks.
      - name: Install the agent
        if: steps.look.outputs.due == 'true'
        run: npm install --global @anthropic-ai/claude-code

      - name: Run the jobs
        if: steps.look.outputs.due == 'true'
        uses: ./.threadsmith-action
        with:
          config: threadsmith.yaml
        env:
          GITEA_TOKEN: ${{ secrets.THREADSMITH_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
