#!/usr/bin/env bash
# Every check: formatting, lints, types, and all tests, those against real programs included.
# It installs those programs on first use: a llama-server with a tiny model (see prepare-llama.sh), bubblewrap, the
# MCP and ACP SDKs; with apt, a browser, LibreOffice, LaTeX, Pandoc, nginx, PostgreSQL, PgBouncer, and what the desktop
# app needs; and with micromamba, Temporal and some linters.
set -euo pipefail
cd "$(dirname "$0")/.."

exports=$(scripts/prepare-llama.sh)
eval "$exports"
if [[ $(uname) == Linux ]] && ! command -v bwrap >/dev/null; then
    if [[ $EUID == 0 ]] && command -v apt-get >/dev/null; then
        apt-get update -qq && apt-get install -y -qq bubblewrap
    else
        prefix=$(dirname "$LONGHAUL_TEST_VENV")/bubblewrap
        [[ -x $prefix/bin/bwrap ]] || micromamba create -y -p "$prefix" -c conda-forge --quiet bubblewrap
        PATH=$PATH:$prefix/bin
    fi
fi

packages=(
    chromium fonts-noto-cjk libreoffice-{calc,impress,writer} lmodern pandoc poppler-utils qpdf
    texlive-{fonts-recommended,latex-recommended,pictures,xetex}
    faketime nginx-light openssl pgbouncer postgresql libdbus-1-dev libwebkit2gtk-4.1-dev pkgconf xauth xvfb
)
if ! command -v dpkg >/dev/null; then
    echo "The last tests need what Debian calls: ${packages[*]}" >&2
elif [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
fi
tools=$(dirname "$LONGHAUL_TEST_VENV")/tools
if [[ ! -e $tools/complete ]]; then
    rm -rf "$tools"
    micromamba create -y -p "$tools" -c conda-forge --quiet actionlint cargo-deny docker-compose shellcheck temporalio-cli
    touch "$tools/complete"
fi
# Debian keeps PostgreSQL's programs off the path, and PgBouncer off that of ordinary users.
PATH=$PATH:$tools/bin:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

servers=crates/longhaul/tests/servers
console=crates/longhaul-server
clients=(crates/longhaul/tests/clients examples/vscode)
python=(bench python examples/python)
npm_install=(npm install --no-package-lock --no-audit --no-fund --loglevel error)
(cd "$servers" && "${npm_install[@]}" && npx eslint .)
for package in "$console" "${clients[@]}"; do
    (cd "$package" && "${npm_install[@]}" && npm run --silent check)
done
(cd crates/longhaul-desktop && "../../$console/node_modules/.bin/eslint" --config "../../$console/eslint.config.js" src)
"$LONGHAUL_TEST_VENV/bin/ruff" format --check scripts "$servers" "${python[@]}"
"$LONGHAUL_TEST_VENV/bin/ruff" check scripts "$servers" "${python[@]}"
"$LONGHAUL_TEST_VENV/bin/mypy" --strict scripts bench
"$LONGHAUL_TEST_VENV/bin/mypy" --strict --python-version 3.10 python/longhaul examples/python

scripts/check-deploy.sh "$tools/bin"

cargo fmt --check
cargo deny --locked --log-level error check licenses
cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
cargo test --workspace --locked
examples=${CARGO_TARGET_DIR:-target}/debug/examples
"$examples/tools_and_hooks"
"$examples/resume"
binary=(--binary "${CARGO_TARGET_DIR:-target}/debug/longhaul")
python3 -m bench "${binary[@]}" --quick
python3 -m bench.real --self-test
python3 -m bench.crashes "${binary[@]}" --kills 60 --seed 1
for package in "${clients[@]}"; do
    (cd "$package" && npm test --silent)
done
scripts/test-wheel.sh
system_tests=(cargo test --workspace --locked --features "longhaul/system-tests,longhaul-store/system-tests" --test it)
if [[ $(uname) == Linux ]]; then
    "${system_tests[@]}" sandbox::
fi
"${system_tests[@]}" installed::
"${system_tests[@]}" postgres::
# One at a time: each has a cluster of its own, and some are timed.
"${system_tests[@]}" cluster:: -- --test-threads 1 --nocapture
if [[ $(uname) == Linux ]]; then
    python3 -m bench.crashes.limits "${binary[@]}"
    python3 -m bench.crashes.hardships "${binary[@]}"
fi
(cd "$console" && node --test --test-concurrency=1 tests/browser/*.test.js)
desktop=(cargo run --locked --quiet --package longhaul-desktop --features window -- --check)
if [[ $(uname) == Linux ]]; then xvfb-run --auto-servernum "${desktop[@]}"; else "${desktop[@]}"; fi
# One at a time: the model needs all the processors that there are.
"${system_tests[@]}" llama:: -- --test-threads 1
