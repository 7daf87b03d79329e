# shellcheck shell=bash
# The machine's own dockerd.

engine_exec() {
    local network=(--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false)
    hide /run/containerd /run/docker /etc/docker
    # A dockerd with --bridge=none deletes any docker0 that it finds. Online, that would be the
    # machine's own, so it is told to use that one. Sealed, the tests start spare engines beside
    # this one, so its bridge has another name.
    if [[ $1 == online ]] && ip link show docker0 &>/dev/null; then
        network[0]=--bridge=docker0
    elif [[ $1 == sealed ]]; then
        ip link add box0 type bridge
        ip address add 172.17.0.1/16 dev box0
        network=(--bridge=box0)
    fi
    rm -rf "$DATA/network"
    become dockerd --host "$DOCKER_HOST" \
        --data-root "$DATA" --exec-root "$RUN_DIR/exec" --pidfile "$RUN_DIR/engine.pid" \
        --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/$CGROUP" \
        --shutdown-timeout 1 "${network[@]}" "${@:2}"
}
