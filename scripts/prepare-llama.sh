#!/usr/bin/env bash
# Prepares a llama-server, a tiny model and a Python environment for the tests, and prints where they are:
#
#     exports=$(scripts/prepare-llama.sh) && eval "$exports"
#
# Everything is kept under $LONGHAUL_TEST_CACHE and rebuilt only when its inputs change.
set -euo pipefail

# Standard output is for eval alone: whatever the installers print goes to standard error.
exec 3>&1 1>&2

# The tests depend on this release's wire formats.
llama_package='llama.cpp=9222=cpu*'

scripts=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
cache=${LONGHAUL_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhaul-tests}
mkdir -p -- "$cache"
cache=$(CDPATH='' cd -- "$cache" && pwd)
venv=$cache/venv
model=$cache/small.gguf

say() { printf 'prepare-llama: %s\n' "$@"; }

# ensure STEP PRODUCT FINGERPRINT: runs build_STEP unless PRODUCT exists and was built from FINGERPRINT.
# The stamp is written last, so an interrupted step is redone.
ensure() {
    local stamp=$cache/$1.stamp
    if [[ -e $2 && -f $stamp && $(<"$stamp") == "$3" ]]; then
        return
    fi
    rm -f -- "$stamp"
    "build_$1"
    printf '%s\n' "$3" >"$stamp"
}

build_llama() {
    if ! command -v micromamba >/dev/null; then
        say 'neither llama-server nor micromamba is on PATH. Install one of them and run this again:' \
            "  llama-server: comes with llama.cpp ('brew install llama.cpp', or a release of ggml-org/llama.cpp)" \
            "  micromamba:   'brew install micromamba', or a release of mamba-org/micromamba-releases"
        exit 1
    fi
    say "installing $llama_package from conda-forge"
    rm -rf -- "$cache/llama.cpp"
    micromamba create -y -p "$cache/llama.cpp" -c conda-forge --quiet "$llama_package"
}

build_venv() {
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        say 'python3 must be on PATH, at version 3.11 or newer'
        exit 1
    fi
    say "installing the Python packages in $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check -r "$scripts/requirements.txt"
}

build_model() {
    say "building $model"
    "$venv/bin/python" "$scripts/small_model.py" "$model"
}

# Runs that share a cache take turns, on systems that have flock.
if command -v flock >/dev/null; then
    exec 4>"$cache/lock"
    flock 4
fi

if server=$(type -P llama-server); then
    [[ $server == /* ]] || server=$PWD/$server
else
    server=$cache/llama.cpp/bin/llama-server
    ensure llama "$server" "$llama_package $cache"
fi
# Neither environment survives a move, so their fingerprints include the location.
ensure venv "$venv/bin/python" "$(cksum <"$scripts/requirements.txt") $cache"
ensure model "$model" "$(cat "$scripts"/{small_model.py,small_model.jinja,requirements.txt} | cksum)"

printf 'export %s=%q\n' \
    LONGHAUL_TEST_LLAMA_SERVER "$server" \
    LONGHAUL_TEST_MODEL "$model" \
    LONGHAUL_TEST_VENV "$venv" >&3
