# shellcheck shell=bash
# The machine's own dockerd, as a throwaway engine. Another engine is a file with this function.

# Usage: engine_exec sealed|online
# Becomes the engine: serves $DOCKER_HOST, with images in $STORE, cgroups under $CGROUP and the
# rest in $RUN_DIR. The mount namespace is private.
engine_exec() {
    local folder network=()
    # Hides the machine's own containerd, plugins and daemon.json, and those of other calls.
    for folder in /run/containerd /run/docker /etc/docker; do
        mkdir -p "$folder"
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    # Online, the network is the machine's: its interfaces, routes and firewall are not ours.
    if [[ $1 == online ]]; then
        network=(--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false)
    fi
    rm -rf "$STORE/docker/network"
    PATH=$PATH:/usr/sbin:/sbin exec setsid dockerd --host "$DOCKER_HOST" \
        --data-root "$STORE/docker" --exec-root "$RUN_DIR/exec" --pidfile "$RUN_DIR/engine.pid" \
        --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$CGROUP" \
        --shutdown-timeout 1 "${network[@]}"
}
