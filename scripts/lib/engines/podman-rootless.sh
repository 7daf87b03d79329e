# shellcheck shell=bash
# The machine's own Podman, run by an ordinary user.
source "$ROOT/scripts/lib/engines/podman.sh"
source "$ROOT/scripts/lib/rootless.sh"

engine_install() { need_packages podman rootless; }

# Podman's database remembers the runtime folder, whose path has to be short.
become() { exec_rootless /var/lib/containers /run/user env STORAGE_DRIVER=overlay "$@"; }
