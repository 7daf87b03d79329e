# shellcheck shell=bash
# The machine's own Podman, through its Docker-compatible service.

engine_install() { need_packages podman; }

# Podman has no setting for the parent of its cgroups.
# shellcheck disable=SC2034 # for with-engine
ENGINE_CGROUP=libpod_parent

engine_exec() {
    hide /run /dev/shm /etc/containers /etc/cni /var/lib/cni
    chmod 1777 /dev/shm
    # Its database remembers the store's path, which a copy of the store would not have.
    mkdir -p /var/lib/containers
    mount --bind "$DATA" /var/lib/containers
    configure_podman
    become podman system service --time 0 "$DOCKER_HOST"
}

# Podman's own ulimits are above what it may set without CAP_SYS_RESOURCE. crun refuses a machine
# with both versions of cgroups. Like Docker, it is to take plain HTTP from a registry on loopback.
configure_podman() {
    local files processes
    files=$(ulimit -Hn) processes=$(ulimit -Hu)
    processes=${processes/unlimited/-1}
    cat >/etc/containers/containers.conf <<END
[containers]
default_ulimits = ["nofile=$files:$files", "nproc=$processes:$processes"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
END
    echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
    printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >/etc/containers/registries.conf
}
