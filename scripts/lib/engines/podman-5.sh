# shellcheck shell=bash
# Debian trixie's Podman.
source "$ROOT/scripts/lib/engines/podman.sh"
source "$ROOT/scripts/lib/debian-programs.sh"

engine_install() { unpack_program trixie podman runc nftables; }

become() { exec_in_release trixie podman "$@"; }
