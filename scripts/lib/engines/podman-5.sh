# shellcheck shell=bash
# Debian trixie's Podman.
source "$ROOT/scripts/lib/engines/podman.sh"
source "$ROOT/scripts/lib/trixie.sh"

engine_install() { unpack_trixie podman runc nftables; }

become() { exec_in_trixie podman "$@"; }
