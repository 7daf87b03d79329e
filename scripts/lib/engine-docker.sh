# shellcheck shell=bash
# The machine's own dockerd, as a throwaway engine. Another engine is a file with this function.

# Usage: engine_exec sealed|online
# Becomes the engine: serves $DOCKER_HOST, with images in $STORE, cgroups under $CGROUP and the
# rest in $RUN_DIR. The mount namespace is private.
engine_exec() {
    local folder network=() PATH=$PATH:/usr/sbin:/sbin
    # Hides the machine's own containerd, plugins and daemon.json, and those of other calls.
    for folder in /run/containerd /run/docker /etc/docker; do
        mkdir -p "$folder"
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done
    # A dockerd with --bridge=none deletes any docker0 that it finds. Online, that would be the
    # machine's own, so it is told to use that one. Sealed, the tests start such engines beside this
    # one, so its bridge has another name.
    if [[ $1 == online ]]; then
        network=(--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false)
        if ip link show docker0 &>/dev/null; then network[0]=--bridge=docker0; fi
    else
        ip link add box0 type bridge
        ip address add 172.17.0.1/16 dev box0
        network=(--bridge=box0)
    fi
    rm -rf "$STORE/docker/network"
    exec setsid dockerd --host "$DOCKER_HOST" \
        --data-root "$STORE/docker" --exec-root "$RUN_DIR/exec" --pidfile "$RUN_DIR/engine.pid" \
        --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$CGROUP" \
        --shutdown-timeout 1 "${network[@]}"
}
