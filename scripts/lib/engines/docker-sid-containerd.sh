# shellcheck shell=bash
# Debian sid's Docker with the containerd image store, as in Docker Desktop.
source "$ROOT/scripts/lib/engines/docker-sid.sh"

become() { exec_in_release sid docker.io "$@" --feature containerd-snapshotter=true; }
