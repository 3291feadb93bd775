#!/usr/bin/env bash
# Runs every check, or only the stages that are named: `scripts/test.sh [STAGE...]`.
# `scripts/test.sh --list` says what each stage does. They are defined in stages.sh.
#
# What a stage needs is installed and built first. A stage's output is printed when it ends, and a table of times last.
# The table is followed by the last lines of each stage that failed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh
source scripts/stages.sh

# Most stages spend part of their time waiting, so one more than there are processors keeps all of those busy.
lanes=${LONGHAUL_TEST_LANES:-$(($(getconf _NPROCESSORS_ONLN) + 1))}
failed=()
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

in_subshell() {
    (
        set -e
        "$@"
    )
}

# Runs one stage, and notes its outcome and times. A stage that fails does not stop the others.
run_stage() {
    local name=$1 status
    local TIMEFORMAT='%0R %0U %0S'
    echo "== $name has started"
    # Bash ignores `set -e` within a condition, so the status is taken in a statement of its own.
    set +e
    { time in_subshell "stage_$name" </dev/null >"$results/$name.log" 2>&1; } 2>"$results/$name.time"
    status=$?
    set -e

    local wall user system outcome=FAILED
    read -r wall user system <"$results/$name.time"
    if [[ $status == 0 ]]; then
        outcome=passed
        touch "$results/$name.passed"
    fi
    printf '%s\n== %s %s after %s s\n' "$(<"$results/$name.log")" "$name" "$outcome" "$wall"
    printf '%-10s %-7s %7s %7s\n' "$name" "$outcome" "$wall" "$((user + system))" >>"$results/table"
}

# Runs stages in the order given, as many at a time as there are lanes.
run_side_by_side() {
    local lane name
    for ((lane = 0; lane < lanes; lane++)); do
        for name in "$@"; do
            # Only one lane can make the folder, and that lane takes the stage.
            if mkdir "$results/$name.taken" 2>/dev/null; then run_stage "$name"; fi
        done &
    done
    wait
    for name in "$@"; do
        if [[ ! -e $results/$name.passed ]]; then failed+=("$name"); fi
    done
}

# A long log may be cut to its head and its tail, so the tail has to say what failed.
repeat_failure() {
    local log=$results/$1.log
    echo "== $1 failed, with these lines:"
    # Cargo and Node may go on for long after a failure, so their reports are picked out.
    if grep -Eq '^---- .* stdout ----$|^ *not ok ' "$log"; then
        grep -E -A 12 '^---- .* stdout ----$|^ *not ok ' "$log" | sed -n 1,40p | cut -c 1-400
        grep -E '^test .* FAILED$|^ *not ok ' "$log" | sed -n 1,20p | cut -c 1-400 || true
    else
        tail -n 40 "$log" | cut -c 1-400
    fi
}

finish() {
    local name
    printf '\n%-10s %-7s %7s %7s\n' stage outcome seconds CPU
    cat "$results/table"
    echo "All in all: $SECONDS s"
    if [[ ${#failed[@]} == 0 ]]; then exit 0; fi
    for name in "${failed[@]}"; do repeat_failure "$name"; done
    echo "Failed: ${failed[*]}" >&2
    exit 1
}

if [[ ${1:-} == --list ]]; then
    sed -En 's/^stage_([a-z]+)\(\) \{ # (.*)/\1\t\2/p' scripts/stages.sh | expand -t 12
    exit
fi
chosen=()
for name in "$@"; do
    if ! declare -F "stage_$name" >/dev/null; then
        echo "There is no stage $name. scripts/test.sh --list names them." >&2
        exit 2
    fi
    if [[ $name != install && $name != build ]]; then chosen+=("$name"); fi
done
if [[ $# == 0 ]]; then chosen=("${all_stages[@]}"); fi

# The build needs only these few packages, so all the others can be installed while it runs.
cargo fetch --locked --quiet --target host-tuple &
install_build_packages
wait $!
run_side_by_side install build
if [[ ${#failed[@]} != 0 ]]; then finish; fi
use_installed_programs
run_side_by_side ${chosen[@]+"${chosen[@]}"}
finish
