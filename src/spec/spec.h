/* Everything that a box is allowed and told to do. resolve.h makes one; after that it is only read.
 */
#pragma once

#include "base/strv.h"
#include "spec/mount.h"

#define NAME_MAX_BYTES 48

enum network {
    NETWORK_NONE,
    NETWORK_BRIDGE,
};

enum data {
    DATA_OFF,
    DATA_ON,
    DATA_WITHOUT_WORKSPACE,
};

/* Zero means no limit. */
struct limits {
    uint64_t memory_bytes;
    uint64_t millicpus;
    uint64_t pids;
};

struct spec {
    char name[NAME_MAX_BYTES + 1];
    char recipe[NAME_MAX_BYTES + 1]; /* the built-in whose image it runs */
    char *description;

    struct strv command;
    struct strv args;
    bool is_command;    /* not an MCP server: stdio passes through untouched */
    bool serves_mounts; /* the mounted folders are its arguments */
    struct strv env;    /* NAME=VALUE, each name once */

    struct mounts mounts;
    enum data data;
    bool allows_sensitive_mounts;

    enum network network;
    struct limits limits;
};

#define AUTO_SPEC AUTO(spec_free)
void spec_free(struct spec *spec);

const char *network_name(enum network network);

/* Whether it can name a server or a policy: it ends up in file and container names. */
bool spec_is_name(const char *name);
