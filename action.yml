name: threadsmith
description: Plan, forge and review whatever is due on this repository's tickets

inputs:
  config:
    description: The config file, in a checkout of the default branch
    default: threadsmith.yaml
  scan:
    description: Set it to false to only put threadsmith on PATH
    default: "true"

runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        {
          echo "key=threadsmith-program-$RUNNER_OS-$RUNNER_ARCH-${digest%% *}"
          echo "path=$PATH"
        } >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/threadsmith-program" >>"$GITHUB_PATH"

    - name: Restore the program
      id: program
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/threadsmith-program
        key: ${{ steps.source.outputs.key }}

    - name: Install Go
      if: steps.program.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    - name: Build the program
      if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$RUNNER_TEMP/threadsmith-program/" ./cmd/threadsmith

    # It is saved before any agent runs.
    - name: Save the program
      if: steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/threadsmith-program
        key: ${{ steps.source.outputs.key }}

    - name: Prepare the sandbox
      if: inputs.scan == 'true' && runner.os == 'Linux'
      shell: bash
      run: |
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
        if ! command -v bwrap >/dev/null; then
          as_root apt-get update -qq
          as_root apt-get install -qq --no-install-recommends bubblewrap
        fi
        # Ubuntu denies user namespaces to programs that have no AppArmor profile. Root needs no such leave.
        if [ "$(id -u)" != 0 ] && grep -qs 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi

    # Any workflow can read a cache. So these paths leave out all that an agent or a gate
    # can write to: homes with logins, checkouts, the mirror, build caches and transcripts.
    - name: Restore the state
      if: inputs.scan == 'true'
      uses: actions/cache/restore@v5
      with:
        path: |
          ${{ runner.temp }}/threadsmith/*/tickets.gob.gz
        key: threadsmith-state-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: threadsmith-state-

    # Gates get the job's own toolchains, not the Go that built the program.
    - name: Scan
      if: inputs.scan == 'true'
      shell: bash
      env:
        THREADSMITH_CONFIG: ${{ inputs.config }}
        THREADSMITH_PATH: ${{ steps.source.outputs.path }}
      run: |
        PATH="$THREADSMITH_PATH" XDG_CACHE_HOME="$RUNNER_TEMP" \
          exec "$RUNNER_TEMP/threadsmith-program/threadsmith" scan --config "$THREADSMITH_CONFIG"

    - name: Save the state
      if: always() && inputs.scan == 'true'
      uses: actions/cache/save@v5
      with:
        path: |
          ${{ runner.temp }}/threadsmith/*/tickets.gob.gz
        key: threadsmith-state-${{ github.run_id }}-${{ github.run_attempt }}
