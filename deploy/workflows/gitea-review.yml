# Wakes the workflow threadsmith for a person's review. A review runs the pull request's copy of a workflow, so this one
# names no secrets and has no checkout. Its end is the signal, and the other workflow takes nothing else from it.
name: threadsmith / review

on: [pull_request_review, pull_request_review_comment]

permissions: {}

jobs:
  threadsmith:
    # Gitea sends a review's own words, but not those of its comments.
    if: >-
      startsWith(github.event.pull_request.head.ref, 'BRANCH_PREFIX') && github.event.sender.login != 'BOT_LOGIN' &&
      (!contains(github.event.review.content, '`threadsmith v=2') || contains(github.event.review.content, '> `threadsmith v=2'))
    runs-on: ubuntu-latest
    timeout-minutes: 1
    steps:
      - run: echo "A review has come."
