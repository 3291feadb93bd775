#!/usr/bin/env bash
# Every check: formatting, lints, types, and all tests, those against real programs included.
# It installs those programs on first use: a llama-server with a tiny model (see prepare-llama.sh), bubblewrap, the
# MCP and ACP SDKs, and, with apt, a browser, LibreOffice, LaTeX, Pandoc, nginx, and what the desktop app needs.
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
    nginx-light libdbus-1-dev libwebkit2gtk-4.1-dev pkgconf xauth xvfb
)
if ! command -v dpkg >/dev/null; then
    echo "The last tests need what Debian calls: ${packages[*]}" >&2
elif [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
fi

servers=crates/longhaul/tests/servers
console=crates/longhaul-server
clients=(crates/longhaul/tests/clients examples/vscode)
python=(python examples/python)
npm_install=(npm install --no-package-lock --no-audit --no-fund --loglevel error)
(cd "$servers" && "${npm_install[@]}" && npx eslint .)
for package in "$console" "${clients[@]}"; do
    (cd "$package" && "${npm_install[@]}" && npm run --silent check)
done
(cd crates/longhaul-desktop && "../../$console/node_modules/.bin/eslint" --config "../../$console/eslint.config.js" src)
"$LONGHAUL_TEST_VENV/bin/ruff" format --check scripts "$servers" "${python[@]}"
"$LONGHAUL_TEST_VENV/bin/ruff" check scripts "$servers" "${python[@]}"
"$LONGHAUL_TEST_VENV/bin/mypy" --strict scripts
"$LONGHAUL_TEST_VENV/bin/mypy" --strict --python-version 3.10 python/longhaul examples/python

cargo fmt --check
cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
cargo test --workspace --locked
examples=${CARGO_TARGET_DIR:-target}/debug/examples
"$examples/tools_and_hooks"
"$examples/resume"
for package in "${clients[@]}"; do
    (cd "$package" && npm test --silent)
done
scripts/test-wheel.sh
system_tests=(cargo test --workspace --locked --features longhaul/system-tests --test it)
if [[ $(uname) == Linux ]]; then
    "${system_tests[@]}" sandbox::
fi
"${system_tests[@]}" installed::
(cd "$console" && node --test --test-concurrency=1 tests/browser/*.test.js)
desktop=(cargo run --locked --quiet --package longhaul-desktop --features window -- --check)
if [[ $(uname) == Linux ]]; then xvfb-run --auto-servernum "${desktop[@]}"; else "${desktop[@]}"; fi
# One at a time: the model needs all the processors that there are.
"${system_tests[@]}" llama:: -- --test-threads 1
