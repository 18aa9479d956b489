# Wakes the workflow threadsmith for a person's review. A review runs the pull request's copy of a workflow, so this one
# has no rights, no secrets and no checkout. Its end is the signal, and the other workflow takes nothing else from it.
name: threadsmith / review

on:
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]

permissions: {}

jobs:
  threadsmith:
    # The bridge's own words end in a record. A review with no words of its own is left to its comments.
    if: >-
      startsWith(github.event.pull_request.head.ref, 'BRANCH_PREFIX') &&
      (github.event.review.state == 'changes_requested' || (github.event.comment.body || github.event.review.body) &&
      (!contains(github.event.comment.body || github.event.review.body, '`threadsmith v=2') ||
      contains(github.event.comment.body || github.event.review.body, '> `threadsmith v=2')))
    # A review sends an event for each of its comments, and one signal does for all.
    concurrency:
      group: threadsmith-review
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 1
    steps:
      - run: echo "A review has come."
