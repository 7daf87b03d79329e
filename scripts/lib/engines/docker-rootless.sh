# shellcheck shell=bash
# The machine's own dockerd, under RootlessKit. Its network namespace leads nowhere.
source "$ROOT/scripts/lib/rootless.sh"

engine_install() { need_packages rootless; }

engine_exec() {
    hide /run /etc/docker
    rm -rf "$DATA/docker/network"
    exec_rootless "$DATA" "$RUN_DIR/user" rootlesskit --copy-up=/run --propagation=rslave \
        unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
        dockerd --host "$DOCKER_HOST" --data-root "$DATA/docker" --iptables=false --shutdown-timeout 1
}

# So that a build can reach the package indexes that the tests serve on loopback.
engine_network() { echo "/proc/$(<"$RUN_DIR/user/docker.pid")/ns/net"; }
