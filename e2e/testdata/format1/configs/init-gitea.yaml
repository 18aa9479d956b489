# `threadsmith doctor` checks this file, and `threadsmith schema` lists every key.
projects:
  - tracker:
      kind: gitea
      url: http://127.0.0.1:40147
      project: acme/shop-2

    # Anyone with write access may approve a plan, unless approvers are listed.
    # trust: {approvers: [LOGIN]}

    # The coding agent: claude, codex, acp or command.
    agent: {kind: claude}

    # Setup prepares a fresh checkout, and every change must pass the gates. Both run in the sandbox.
    # setup: ./install-dependencies.sh
    gates:
      - run: make test
