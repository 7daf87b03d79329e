# shellcheck shell=bash
# What every script starts with.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { printf '%s: %s\n' "${SCRIPT_NAME:-${0##*/}}" "$*" >&2; }

die() {
    say "$@"
    exit "${FAILURE_STATUS:-1}"
}

have() { command -v "$1" >/dev/null; }

# Sets AS_ROOT to the words that make a command run as root, in this environment.
need_root() {
    AS_ROOT=()
    ((EUID != 0)) || return 0
    have sudo || die "$1 needs root, and there is no sudo; run this as root"
    # shellcheck disable=SC2034 # for the caller
    AS_ROOT=(sudo --preserve-env env "PATH=$PATH" "HOME=$HOME")
}

cores() { getconf _NPROCESSORS_ONLN; }

make_quietly() { make -s -C "$ROOT" --no-print-directory -j"$(cores)" "$@" >&2; }
