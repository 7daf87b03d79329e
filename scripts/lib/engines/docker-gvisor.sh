# shellcheck shell=bash
# Debian trixie's Docker, with gVisor as the default runtime, `runsc`.
source "$ROOT/scripts/lib/engines/docker.sh"
source "$ROOT/scripts/lib/debian-programs.sh"

engine_install() { unpack_program trixie runsc docker.io dash; }

# On a recent kernel, this release of gVisor takes every network namespace for the machine's own,
# and refuses it. With --network=none it does not look, and still has a loopback.
become() {
    echo '{"runtimes": {"runsc": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=none"]}}}' \
        >/etc/docker/daemon.json
    exec_in_release trixie runsc "$@" --default-runtime runsc
}
