# A CI bot that forges by itself, for a project with `forge: external` and github-actions[bot] under trust.bots.
# A bridge elsewhere still plans and reviews. Replace SOURCE_* with where threadsmith's source is, and ./forge.sh with your own.
name: forge

on:
  workflow_dispatch:
    inputs:
      ticket:
        description: The number of an approved ticket
        type: number
        required: true

concurrency:
  group: forge-${{ inputs.ticket }}
  cancel-in-progress: false

env:
  TICKET: ${{ inputs.ticket }}
  BRANCH: bot/${{ inputs.ticket }}-${{ github.run_id }}-${{ github.run_attempt }}

jobs:
  # This job runs the agent, so its token may only read.
  forge:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read
      pull-requests: read
    outputs:
      approved: ${{ steps.plan.outputs.approved }}
      version: ${{ steps.plan.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: SOURCE_OWNER/SOURCE_NAME@SOURCE_REF
        with:
          scan: false
      - name: Read the approved plan
        id: plan
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          threadsmith explain --json "$TICKET" >"$RUNNER_TEMP/ticket.json"
          jq --exit-status '.state == "approved" and .base == "" and (.closed | not)' "$RUNNER_TEMP/ticket.json"
          # The task holds the title, which can be changed after an approval.
          threadsmith handoff --json "$TICKET" | jq 'del(.task)' >"$RUNNER_TEMP/plan.json"
          echo "version=$(jq .plan "$RUNNER_TEMP/ticket.json")" >>"$GITHUB_OUTPUT"
          echo approved=true >>"$GITHUB_OUTPUT"
      - name: Forge
        run: |
          ./forge.sh <"$RUNNER_TEMP/plan.json"
          git add --all
          git diff --cached --binary >"$RUNNER_TEMP/change.patch"
      - uses: actions/upload-artifact@v4
        with:
          name: change
          path: ${{ runner.temp }}/change.patch

  # This job may write, so it runs nothing of the change, and reads the config from before it.
  report:
    needs: forge
    if: always() && needs.forge.outputs.approved == 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.repository.default_branch }}
      - uses: SOURCE_OWNER/SOURCE_NAME@SOURCE_REF
        with:
          scan: false
      - uses: actions/download-artifact@v5
        with:
          name: change
          path: ${{ runner.temp }}
      - name: Push, and open the pull request
        env:
          VERSION: ${{ needs.forge.outputs.version }}
        run: |
          threadsmith explain --json "$TICKET" >"$RUNNER_TEMP/ticket.json"
          jq --exit-status --argjson version "$VERSION" \
            '.state == "approved" and .plan == $version and (.closed | not)' "$RUNNER_TEMP/ticket.json"
          git apply --cached "$RUNNER_TEMP/change.patch"
          # Some checks refuse a commit whose author is no account.
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git commit --message "Carry out the plan of #$TICKET"
          git push origin "HEAD:refs/heads/$BRANCH"
          threadsmith post "$TICKET" forged "$BRANCH"
      - name: Report a failure
        if: failure()
        run: threadsmith post "$TICKET" failed "See $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
