#!/usr/bin/env bash
# Installs the wheel in a clean virtual environment, and runs the Python SDK's tests on it from outside the checkout.
# It builds a debug wheel, unless it is given one: `scripts/test-wheel.sh [WHEEL]`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ $# == 0 ]]; then
    cd "$checkout"
    CARGO=$checkout/scripts/cargo-for-wheel.sh LONGHAUL_WHEEL_BINARY=$scratch/longhaul \
        "$LONGHAUL_TEST_VENV/bin/maturin" build --profile dev --compatibility linux --compression-method stored --out "$scratch"
    set -- "$scratch"/*.whl
fi
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-compile "$1" pytest==9.2.0 --constraint "$checkout/scripts/requirements.txt" pydantic
cd "$scratch"
unset PYTHONPATH LONGHAUL_BINARY
LONGHAUL_HOME=$scratch/home venv/bin/longhaul demo
venv/bin/pytest --quiet -p no:cacheprovider "$checkout/python/tests"
