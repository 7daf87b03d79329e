# shellcheck shell=bash
# Debian trixie's Docker.
source "$ROOT/scripts/lib/engines/docker.sh"
source "$ROOT/scripts/lib/debian-programs.sh"

engine_install() { unpack_program trixie docker.io; }

become() { exec_in_release trixie docker.io "$@"; }
