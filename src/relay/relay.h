/* Stands between an MCP client and a server, in either protocol era. It does no I/O: bytes go in,
 * and whole messages come out through the hooks, each as it came unless it had to be changed. */
#pragma once

#include "base/lines.h"
#include "relay/pending.h"
#include "spec/spec.h"

enum side {
    CLIENT,
    SERVER,
};

/* Texts are borrowed, and have no newline. */
struct relay_hooks {
    void (*send)(void *context, enum side to, struct span message);
    /* What the server printed on stdout that is not a message. */
    void (*stray)(void *context, struct span line);
    /* For a person: why a message was not passed on. */
    void (*notice)(void *context, const char *text);
};

struct relay {
    const struct mounts *mounts;
    const struct relay_hooks *hooks;
    void *context;
    /* By the side that they come from. */
    struct lines lines[2];
    struct pending pending[2];
};

/* `mounts` have real sources, and are borrowed. */
void relay_init(struct relay *relay, const struct mounts *mounts, const struct relay_hooks *hooks,
                void *context);
void relay_feed(struct relay *relay, enum side from, struct span bytes);
/* At the end of a side's stream: takes a last line that has no newline. */
void relay_finish(struct relay *relay, enum side from);

/* Whether the client still waits for an answer. Subscriptions do not count. */
bool relay_owes_answers(const struct relay *relay);
/* Answers all of the client's requests with an error. */
void relay_fail_all(struct relay *relay, const char *why);
void relay_free(struct relay *relay);
