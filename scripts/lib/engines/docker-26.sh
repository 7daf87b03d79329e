# shellcheck shell=bash
# Debian trixie's Docker.
source "$ROOT/scripts/lib/engines/docker.sh"
source "$ROOT/scripts/lib/trixie.sh"

engine_install() { unpack_trixie docker.io; }

become() { exec_in_trixie docker.io "$@"; }
