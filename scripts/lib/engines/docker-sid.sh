# shellcheck shell=bash
# Debian sid's Docker, the newest that Debian has, with the classic image store.
source "$ROOT/scripts/lib/engines/docker.sh"
source "$ROOT/scripts/lib/debian-programs.sh"

engine_install() { unpack_program sid docker.io; }

become() { exec_in_release sid docker.io "$@" --feature containerd-snapshotter=false; }
