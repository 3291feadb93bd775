# shellcheck shell=bash
# Installs what the tests need, once. test.sh sources this file.

cache=${LONGHAUL_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhaul-tests}
tools=$cache/tools

install_with_apt() {
    if ! command -v dpkg >/dev/null; then
        echo "Some stages need what Debian calls: $*" >&2
        return
    fi
    if [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]]; then return; fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# The desktop app links to these.
install_build_packages() {
    install_with_apt libdbus-1-dev libwebkit2gtk-4.1-dev pkgconf
}

install_system_packages() {
    install_with_apt \
        bubblewrap chromium fonts-noto-cjk libreoffice-{calc,impress,writer} lmodern pandoc poppler-utils qpdf \
        tesseract-ocr{,-chi-sim} texlive-{fonts-recommended,latex-recommended,pictures,xetex} \
        curl faketime nginx-light openssl pgbouncer postgresql tmux wget xauth xvfb
}

install_conda_packages() {
    if [[ -e $tools/complete ]]; then return; fi
    rm -rf "$tools"
    micromamba create -y -p "$tools" -c conda-forge --quiet \
        actionlint cargo-deny docker-compose shellcheck temporalio-cli
    touch "$tools/complete"
}

install_npm_packages() {
    local package
    for package in "$@"; do
        (cd "$package" && npm install --no-package-lock --no-audit --no-fund --loglevel error)
    done
}

# Tells the stages where the installed programs are.
use_installed_programs() {
    local exports
    exports=$(scripts/prepare-llama.sh)
    eval "$exports"
    # Debian keeps PostgreSQL's programs off the path, and PgBouncer off that of ordinary users.
    PATH=$PATH:$tools/bin:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
}
