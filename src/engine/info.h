/* What differs between engines and matters to a box. */
#pragma once

#include "engine/engine.h"

struct engine_info {
    char arch[16]; /* as images name it: "amd64", "arm64" */
    int cpus;
    bool is_podman;
    bool is_rootless;
    bool is_in_vm;           /* so its loopback is not this machine's */
    bool root_is_caller;     /* it shows the caller's files to a box as root's */
    bool remaps_users;       /* userns-remap */
    bool seccomp_is_default; /* otherwise a box has to ask for the filter */
    bool has_selinux;
    bool has_cgroup_v2;
    bool limits_memory;
    bool limits_swap;
    bool limits_cpu;
    bool limits_pids;
};

/* Asking takes the engine tens of milliseconds, so the answer is cached for as long as the same
 * socket is in place, up to an hour. No control rests on it: the init checks those itself. */
int engine_info_read(const struct engine *engine, struct engine_info *engine_info,
                     struct error *err);

/* The engine's /info document, uncached and amended, for the caller to delete. */
int engine_info_ask(const struct engine *engine, cJSON **info, struct error *err);
/* Corrects the limits in Podman's /info from the "host" of its /libpod/info. */
void engine_info_amend(cJSON *info, const cJSON *podman_host);
void engine_info_parse(const struct engine *engine, const cJSON *info,
                       struct engine_info *engine_info);
