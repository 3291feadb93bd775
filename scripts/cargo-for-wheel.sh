#!/usr/bin/env bash
# Stands in for cargo while maturin builds the tests' wheel, so that the wheel gets the binary that test.sh has built.
# Maturin's own command selects one package, and Cargo would then compile most dependencies again with other features.
set -euo pipefail
if [[ $1 == rustc ]]; then
    exec cargo build --workspace --all-features --locked --all-targets --message-format json-render-diagnostics
fi
exec cargo "$@"
