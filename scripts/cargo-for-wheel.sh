#!/usr/bin/env bash
# Stands in for cargo while maturin builds the tests' wheel, so that the wheel gets the binary that test.sh has built.
# Maturin's own command selects one package, and Cargo would then compile most dependencies again with other features.
set -euo pipefail
if [[ $1 != rustc ]]; then exec cargo "$@"; fi

message=$(
    cargo build --workspace --all-features --locked --bins --tests --message-format json-render-diagnostics |
        grep '"executable":"[^"]*/debug/longhaul"'
)
binary=$(sed -E 's/.*"executable":"([^"]*)".*/\1/' <<<"$message")
# Maturin moves the binary away for a moment, while other stages are running it. So it is told of a copy.
cp "$binary" "$LONGHAUL_WHEEL_BINARY"
echo "${message//"$binary"/$LONGHAUL_WHEEL_BINARY}"
