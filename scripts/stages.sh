# shellcheck shell=bash disable=SC2034,SC2154,SC2164
# The stages of test.sh, which sources this file. The comment on a stage's first line is what --list prints.

# The longest come first, so that no stage is left to run alone at the end.
all_stages=(rust cluster llama browser installed limits lint wheel sandbox hardships postgres bench clients crashes installer desktop)

# Every stage uses this one build. Any other set of packages or features would compile most dependencies again.
everything=(--workspace --all-features --locked)
# `cargo clippy --all-targets -- -D warnings` sets these two and runs `cargo check`, which goes through every dependency
# a second time. Set for the build, they give the same lints on the same code at almost no cost.
RUSTC_WORKSPACE_WRAPPER=$(command -v clippy-driver) || {
    echo "Clippy is missing. Run: rustup component add clippy" >&2
    exit 1
}
export RUSTC_WORKSPACE_WRAPPER CLIPPY_ARGS=-Dwarnings
built=${CARGO_TARGET_DIR:-target}/debug
binary=(--binary "$built/longhaul")

servers=crates/longhaul/tests/servers
console=crates/longhaul-server
clients=(crates/longhaul/tests/clients examples/vscode)
python=(bench python examples/python)
# The modules of tests that need more than Rust. Each has a stage of its own.
system_modules=(cluster:: installed:: llama:: postgres:: sandbox::)

system_tests() {
    cargo test "${everything[@]}" --tests -- "$@"
}

is_linux() {
    [[ $(uname) == Linux ]]
}

stage_install() { # Installs the programs that the tests use
    install_system_packages
    install_conda_packages
    scripts/prepare-llama.sh >/dev/null
    install_npm_packages "$servers" "$console" "${clients[@]}"
}

stage_build() { # Compiles the programs, the examples and the tests, and lints them with Clippy
    # There are no benches, so this is `--all-targets`, but for the test builds of crates that have no unit tests.
    cargo build "${everything[@]}" --lib --bins --tests --examples --quiet
}

stage_lint() { # Checks formatting, licences and deploy/, and lints and type-checks Python and JavaScript
    cargo fmt --check
    cargo deny --locked --log-level error check licenses
    scripts/check-deploy.sh "$tools/bin"

    local package
    (cd "$servers" && npx eslint .)
    for package in "$console" "${clients[@]}"; do
        (cd "$package" && npm run --silent check)
    done
    (cd crates/longhaul-desktop && "../../$console/node_modules/.bin/eslint" --config "../../$console/eslint.config.js" src)

    "$LONGHAUL_TEST_VENV/bin/ruff" format --check scripts "$servers" "${python[@]}"
    "$LONGHAUL_TEST_VENV/bin/ruff" check scripts "$servers" "${python[@]}"
    "$LONGHAUL_TEST_VENV/bin/mypy" --strict scripts bench
    "$LONGHAUL_TEST_VENV/bin/mypy" --strict --python-version 3.10 python/longhaul examples/python
}

stage_rust() { # The tests that plain `cargo test` runs, and the Rust examples
    cargo test "${everything[@]}" --no-fail-fast -- "${system_modules[@]/#/--skip=}"
    "$built/examples/tools_and_hooks"
    "$built/examples/resume"
}

stage_sandbox() { # The three Linux sandboxes
    if is_linux; then system_tests sandbox::; fi
}

stage_installed() { # Documents, the web, MCP and the server, against real programs
    system_tests installed::
}

stage_postgres() { # The store on a real PostgreSQL
    system_tests postgres::
}

stage_cluster() { # Servers and workers on PostgreSQL and Temporal, while each part fails
    system_tests cluster:: --test-threads 2
}

stage_llama() { # All three APIs on a real llama-server
    system_tests llama:: --test-threads 1
}

stage_browser() { # The console in Chromium
    cd "$console"
    node --test --test-concurrency=1 tests/browser/*.test.js
}

stage_desktop() { # The desktop app's window
    if is_linux; then
        xvfb-run --auto-servernum "$built/longhaul-desktop" --check
    else
        "$built/longhaul-desktop" --check
    fi
}

stage_clients() { # `acp` and `mcp serve`, through the official SDKs
    local package
    for package in "${clients[@]}"; do
        (cd "$package" && npm test --silent)
    done
}

stage_wheel() { # The Python package, installed from its wheel
    scripts/test-wheel.sh
}

stage_installer() { # The install script, against an archive of the binary on loopback
    if is_linux; then LONGHAUL_BINARY=$built/longhaul scripts/test_installer.py; fi
}

stage_bench() { # Each benchmark, at its smallest size
    python3 -m bench "${binary[@]}" --quick
    python3 -m bench.real --self-test
    python3 -m unittest bench.documents.test_rule
}

stage_crashes() { # A short crash campaign
    python3 -m bench.crashes "${binary[@]}" --kills 60 --seed 1
}

stage_limits() { # Each documented limit, just below and just above
    if is_linux; then python3 -m bench.crashes.limits "${binary[@]}"; fi
}

stage_hardships() { # Full disks, damaged files and jumping clocks
    if is_linux; then python3 -m bench.crashes.hardships "${binary[@]}"; fi
}
