/* A launcher makes boxes. It starts our init as PID 1 of a sandbox, and gives back a descriptor
 * that speaks wire/frame.h to that init. It knows nothing of MCP, and is never told the server's
 * command, variables or secrets. launcher/open.h opens one.
 *
 * Every operation blocks, for a bounded time, and may be called from any one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "engine/runtimes.h"
#include "image/image.h"
#include "launcher/direct_socket.h"
#include "os/assets.h"
#include "os/caller.h"
#include "spec/spec.h"

#define ID_BYTES (NAME_MAX_BYTES + sizeof "-3f9a1c")
#define HANDLE_BYTES 65
#define VOLUME_COPY_MAX_BYTES (256 * MIB) /* of the image's files that a new volume starts with */

struct launcher {
    const struct launcher_ops *ops;
    const char *address;     /* where it is reached, such as a socket's path */
    const char *description; /* its name, address and version, for a person */
};

/* What the launcher's boxes run on, and which limits it can enforce. */
struct launcher_info {
    char arch[16]; /* as images name it: "amd64", "arm64" */
    int cpus;
    struct caller user; /* who the caller is inside a box */
    bool is_remote;     /* its boxes are on another machine, and so can mount no path of ours */
    bool is_rootless;
    bool has_selinux;
    bool limits_memory;
    bool limits_swap;
    bool limits_cpu;
    bool limits_pids;
    bool node_limits_pids; /* a node sets one limit for all its boxes, and a box cannot choose */
};

/* What one box is made of. Every box also gets a read-only root, no capabilities, no new privileges
 * and a seccomp filter, all of which the init confirms. The pointers are borrowed. */
struct box_config {
    const char *id;
    const char *started; /* a timestamp */
    const struct asset *init;
    const struct image *image;
    const struct mounts *mounts;
    struct runtime runtime;
    struct limits limits;
    uint64_t scratch_bytes; /* the size of /tmp, and of each folder like it; 0 for no limit */
    bool tmp_is_executable;
    bool needs_zone_folder;    /* scratch space at ZONE_DIR; the init makes do without */
    bool has_network;          /* a network device of its own; otherwise it has only loopback */
    const char *socket_folder; /* of a direct socket, which the launcher itself adds; or NULL */
};

/* One box, as its launcher knows it. */
struct instance {
    struct box_config config;
    int attempt;               /* how many times it was created before, and failed to start */
    atomic_bool is_abandoned;  /* once set, from any thread, operations on it give up soon */
    char handle[HANDLE_BYTES]; /* the launcher's own name for it, which `create` sets */
};

enum output_kind {
    OUTPUT_MALFORMED,
    OUTPUT_NONE,   /* the input is used up */
    OUTPUT_FRAMES, /* from the init */
    OUTPUT_STRAY,  /* what the runtime or the init printed outside the protocol */
};

/* The way to a box's init. Frames are written to `fd` as they are. What is read from it goes
 * through `unwrap`, which takes the next piece off `input`, wherever the reads were cut. */
struct attachment {
    int fd;
    enum output_kind (*unwrap)(void *state, struct span *input, struct span *piece);
    void *state; /* the attachment's holder frees it */
    /* A shorter way, to be offered to the init; or NULL. The attachment's holder closes it. */
    struct direct_socket *direct;
    /* The way crosses a network, where it can be cut with no notice. See FRAME_HEARTBEAT. */
    bool needs_heartbeat;
};

/* What a launcher knows of a box whose init did not report its own end. */
struct exit_info {
    bool launcher_is_gone;
    bool ran_out_of_memory;
    int status;       /* -1 if unknown */
    const char *fix;  /* if the stray output shows why the init did not start; else NULL */
    struct error why; /* the launcher's own account, such as an eviction; empty if it has none */
};

struct listed_box {
    char *id;
    char *handle;
    char *started; /* a timestamp */
    bool is_running;
    bool is_orphan;            /* the mcp-box that made it has ended, or never started it */
    bool is_foreign;           /* it is on a remote engine, and another machine made it */
    struct launcher *launcher; /* for a caller that merges several lists; `list` leaves it unset */
};

struct box_list {
    struct listed_box *items;
    size_t len;
};

struct prune_options {
    bool is_dry_run;
    /* Is told of each thing that is removed, or would be. `failure` is NULL on success. */
    void (*note)(void *context, const char *kind, const char *name, const struct error *failure);
    void *context;
    uint64_t *freed_bytes; /* grows by about the size of the images that are removed */
};

struct launcher_ops {
    /* Has to be called before `create`. Unless it `must_be_fresh`, the answer may be a cached one.
     */
    int (*read_info)(struct launcher *, bool must_be_fresh, struct launcher_info *, struct error *);
    /* Finds the OCI runtime called `name`, or for NULL the default one. */
    int (*find_runtime)(struct launcher *, const char *name, struct runtime *, struct error *);
    /* 1 if the source's image is there, 0 if it has yet to be made, or -1. */
    int (*find_image)(struct launcher *, const struct source *, struct image *, struct error *);
    /* Pulls or builds the image, if it is not there. */
    int (*get_image)(struct launcher *, const struct source *, struct image *, struct error *);
    /* Whether the config's image is known to have something at `path`. A launcher that cannot look
     * leaves it unset. */
    bool (*image_has_path)(struct launcher *, const struct box_config *, const char *path);
    /* Appends a tar of what the config's image has at `path`. 1, 0 if it has nothing there, or -1.
     * A launcher that cannot look leaves it unset. */
    int (*read_image_path)(struct launcher *, const struct box_config *, const char *path,
                           size_t max_bytes, struct buf *archive, struct error *);

    /* Waits until an earlier box with the same ID is gone. */
    int (*await_removal)(struct launcher *, struct instance *, struct error *);
    /* After a failure of either, nothing is left of the box. The kind ERROR_TRY_AGAIN says that
     * another attempt, from `create` on, may mend it. The init may speak before `start` returns. */
    int (*create)(struct launcher *, struct instance *, struct attachment *, struct error *);
    int (*start)(struct launcher *, struct instance *, struct error *);
    /* Makes sure that a started box is gone, and says how it ended. */
    struct exit_info (*reap)(struct launcher *, struct instance *, struct span stray_output);
    /* Removes a box whose init has reported its own end, and on which we have hung up. If it
     * `was_stopped` from outside, this may say `why`. Unset if boxes remove themselves. */
    void (*remove)(struct launcher *, struct instance *, bool was_stopped, struct error *why);

    /* Every box of mcp-box's, whoever started it, in any state. */
    int (*list)(struct launcher *, struct box_list *, struct error *);
    /* Tells a box's init to end the server; with `force`, kills and removes the box. A box that has
     * already gone is no failure. */
    int (*stop)(struct launcher *, const char *handle, bool force, struct error *);
    /* The launcher's own report on a box, only to be shown. It stays NULL if the box has gone. */
    int (*inspect)(struct launcher *, const char *handle, cJSON **report, struct error *);
    /* Removes dead boxes, and those of our images and inits that newer ones have replaced. */
    int (*prune)(struct launcher *, const struct prune_options *, struct error *);
    /* Removes a named volume: 1, 0 if there is none, or -1. Under a dry run it only looks. */
    int (*remove_volume)(struct launcher *, const char *name, bool is_dry_run, struct error *);

    void (*close)(struct launcher *);
};

/* Takes a NULL launcher, and leaves one. */
void launcher_close(struct launcher **launcher);
#define AUTO_LAUNCHER AUTO(launcher_close)

/* As the operation find_image. With a NULL launcher it finds nothing, and only sets image->tag. */
int launcher_find_image(struct launcher *launcher, const struct source *source, struct image *image,
                        struct error *err);

/* The init for boxes of this architecture, or NULL if this binary has none. */
const struct asset *launcher_find_init(const char *arch);

/* A copy of the ID in a box's label. An ID names a log on this machine, and other users of an
 * engine or a namespace can write labels, so the handle stands in for one that is no file's name.
 */
char *listed_box_id(const char *label, const char *handle);
/* The box with this ID, or NULL. Of several, a running one is preferred. */
const struct listed_box *box_list_find(const struct box_list *list, const char *id);
void box_list_free(struct box_list *list);
#define AUTO_BOX_LIST AUTO(box_list_free)
