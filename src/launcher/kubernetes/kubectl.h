/* Runs kubectl, which brings the user's own login. It never gets our stdin, every wait for it is
 * bounded, and what it prints about a failure becomes an error with a cause and a fix. */
#pragma once

#include <stdatomic.h>

#include "os/jtree.h"
#include "os/process.h"
#include "os/stderr_tail.h"

/* The strings belong to the launcher, so a copy can have an `abandon` of its own. */
struct kubectl {
    char *program;
    char *context; /* fixed, as the user may switch to another while a box runs; or NULL */
    char *namespace;
    char *server;               /* for messages */
    int limit_s;                /* for one request */
    const atomic_bool *abandon; /* once set, waits give up; may be NULL */
};

/* A running kubectl. `process.output` is a socket that leads to both its stdin and its stdout. */
struct kubectl_process {
    struct process process;
    struct stderr_tail errors;
    bool was_killed; /* by kubectl_finish, as it did not exit */
};

#define KUBECTL_PROCESS_NONE ((struct kubectl_process){.process.output = -1, .errors.fd = -1})
#define AUTO_KUBECTL_PROCESS AUTO(kubectl_abort)

/* The program's path, which the caller frees; or NULL. */
char *kubectl_find(struct error *err);

/* Appends the whole command line. `words` end in NULL. */
void kubectl_command(const struct kubectl *kubectl, const char *const *words, struct strv *argv);

int kubectl_start(const struct kubectl *kubectl, const char *const *words,
                  struct kubectl_process *child, struct error *err);
/* Waits until a clock_ms deadline for output, and appends it. Returns 1, also if none has come, 0
 * at its end, or -1 once abandoned. */
int kubectl_read(const struct kubectl *kubectl, struct kubectl_process *child, int64_t deadline,
                 struct buf *output, struct error *err);
/* Gives it a moment to exit, and then kills it. Fails with its complaint unless it succeeded. */
int kubectl_finish(const struct kubectl *kubectl, struct kubectl_process *child, struct error *err);
void kubectl_abort(struct kubectl_process *child);

/* One request to the API. */
struct kubectl_call {
    const cJSON *body; /* makes it a POST */
    bool is_delete;
    cJSON **reply; /* gets the answer, which the caller frees; may be NULL */
};

/* complaint.h has the kinds of error. */
int kubectl_call(const struct kubectl *kubectl, const struct kubectl_call *call, struct error *err,
                 const char *path_format, ...) PRINTF_LIKE(4, 5);
/* The same for any other command that prints JSON. */
int kubectl_run(const struct kubectl *kubectl, const char *const *words,
                const struct kubectl_call *call, struct error *err);

/* The path of a kind of object in the namespace, such as "pods". */
struct collection {
    char path[160];
};
struct collection kubectl_collection(const struct kubectl *kubectl, const char *resource);

/* The items of the answer are in its member "items". `query` may be "". */
int kubectl_list(const struct kubectl *kubectl, const char *resource, const char *query,
                 cJSON **list, struct error *err);
/* 1 with *object, 0 if there is none of that name, or -1. */
int kubectl_get(const struct kubectl *kubectl, const char *resource, const char *name,
                cJSON **object, struct error *err);
/* 1, 0 if there already is one of that name, or -1. */
int kubectl_create(const struct kubectl *kubectl, const char *resource, const cJSON *object,
                   struct error *err);
/* 1, 0 if there is none of that name, or -1. A query may follow the name. */
int kubectl_delete(const struct kubectl *kubectl, const char *resource, const char *name,
                   struct error *err);
