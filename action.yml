name: threadsmith
description: Plan, forge and review whatever is due on this repository's tickets

inputs:
  config:
    description: The config file, in a checkout of the default branch
    default: threadsmith.yaml
  scan:
    description: Set it to no-agent to take only the steps that need no agent, or to false to only put threadsmith on PATH
    default: "true"
  source:
    description: The repository whose release holds the program, as URL@TAG, if the Action is used from a local folder
    default: ""

outputs:
  due:
    description: After a scan with no-agent, it is true if a job waits for an agent
    value: ${{ steps.scan.outputs.due }}

runs:
  using: composite
  steps:
    # A job may use the Action twice. The second time, the program and the state are in place.
    - name: Find the program
      id: find
      shell: bash
      env:
        THREADSMITH_SOURCE: >-
          ${{ inputs.source || format('{0}/{1}@{2}', github.server_url, github.action_repository, github.action_ref) }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        folder="$RUNNER_TEMP/threadsmith-program"
        if [ ! -x "$folder/threadsmith" ] && ! bash deploy/download.sh "$THREADSMITH_SOURCE" "$folder"; then
          digest=$(find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
          echo "key=threadsmith-program-$RUNNER_OS-$RUNNER_ARCH-${digest%% *}" >>"$GITHUB_OUTPUT"
        fi
        [ -d "$RUNNER_TEMP/threadsmith" ] || echo cold=true >>"$GITHUB_OUTPUT"
        # GitHub lets only these of our triggers write to the cache.
        if [ -n "${GITEA_ACTIONS:-}" ] || [[ $GITHUB_EVENT_NAME =~ ^(schedule|workflow_dispatch|push)$ ]]; then
          echo saves=true >>"$GITHUB_OUTPUT"
        fi
        {
          echo "path=$PATH"
          echo "toolchain=${GOTOOLCHAIN:-}"
        } >>"$GITHUB_OUTPUT"
        echo "$folder" >>"$GITHUB_PATH"

    - name: Restore the program
      id: program
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/threadsmith-program
        key: ${{ steps.find.outputs.key }}

    - name: Install Go
      if: steps.find.outputs.key != '' && steps.program.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    - name: Build the program
      if: steps.find.outputs.key != '' && steps.program.outputs.cache-hit != 'true'
      shell: bash
      env:
        THREADSMITH_PATH: ${{ steps.find.outputs.path }}
        THREADSMITH_TOOLCHAIN: ${{ steps.find.outputs.toolchain }}
      run: |
        CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -o "$RUNNER_TEMP/threadsmith-program/" ./cmd/threadsmith
        # Gates must meet the same Go whether or not the program was built, so this undoes what setup-go has set.
        echo "GOTOOLCHAIN=$THREADSMITH_TOOLCHAIN" >>"$GITHUB_ENV"
        echo "$THREADSMITH_PATH" >>"$GITHUB_PATH"

    # It is saved before any agent runs.
    - name: Save the program
      if: steps.find.outputs.key != '' && steps.program.outputs.cache-hit != 'true' && steps.find.outputs.saves == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/threadsmith-program
        key: ${{ steps.find.outputs.key }}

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
      if: inputs.scan != 'false' && steps.find.outputs.cold == 'true'
      uses: actions/cache/restore@v5
      with:
        path: |
          ${{ runner.temp }}/threadsmith/*/tickets.gob.gz
        key: threadsmith-state-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: threadsmith-state-

    - name: Scan
      id: scan
      if: inputs.scan != 'false'
      shell: bash
      env:
        THREADSMITH_CONFIG: ${{ inputs.config }}
        THREADSMITH_SCAN: ${{ inputs.scan }}
        THREADSMITH_PATH: ${{ steps.find.outputs.path }}
      run: |
        export PATH="$THREADSMITH_PATH" XDG_CACHE_HOME="$RUNNER_TEMP"
        scan=("$RUNNER_TEMP/threadsmith-program/threadsmith" scan --config "$THREADSMITH_CONFIG")
        case $THREADSMITH_SCAN in
        true) exec "${scan[@]}" ;;
        no-agent)
          "${scan[@]}" --no-agent || code=$?
          [ "${code:-0}" = 3 ] || exit "${code:-0}"
          echo due=true >>"$GITHUB_OUTPUT"
          ;;
        *)
          echo "The input scan must be true, no-agent or false." >&2
          exit 2
          ;;
        esac

    # A key is written only once. If a job is due, the scan that runs it saves the state.
    - name: Save the state
      if: always() && inputs.scan != 'false' && steps.scan.outputs.due != 'true' && steps.find.outputs.saves == 'true'
      uses: actions/cache/save@v5
      with:
        path: |
          ${{ runner.temp }}/threadsmith/*/tickets.gob.gz
        key: threadsmith-state-${{ github.run_id }}-${{ github.run_attempt }}
