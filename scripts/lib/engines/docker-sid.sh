# shellcheck shell=bash
# Debian sid's Docker, the newest that Debian has, with the classic image store.
source "$ROOT/scripts/lib/engines/docker.sh"
source "$ROOT/scripts/lib/sid.sh"

engine_install() { unpack_sid docker.io; }

become() { exec_in_sid docker.io "$@" --feature containerd-snapshotter=false; }
