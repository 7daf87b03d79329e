/* Stands between an MCP client and a server, in either protocol era. It does no I/O: bytes go in,
 * and whole messages come out through the hooks, each as it came unless it had to be changed. */
#pragma once

#include "base/lines.h"
#include "mcp/pending.h"
#include "relay/lock_filter.h"
#include "relay/tool_rule.h"
#include "secret/redact.h"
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
    /* A message was not passed on. `kind` is "tool" or "method", with its name, or "message". */
    void (*denied)(void *context, enum side from, const char *kind, const char *name,
                   const char *rule);
    /* Before a tool call is forwarded; -1 refuses it. */
    int (*call_begins)(void *context, struct tool_call *call, struct span arguments,
                       struct error *err);
    /* Once for each call that began, before the client hears. `outcome` is as in the audit log. */
    void (*call_ends)(void *context, const struct tool_call *call, const char *outcome);
    /* May append a note, which is added to the answer of a call that failed. */
    void (*explain)(void *context, const struct tool_call *call, struct buf *note);
    /* One masked line for a person. May be NULL. */
    void (*warn)(void *context, struct span text);
};

/* The owner sets the first five members, all borrowed, and calls relay_init. */
struct relay {
    const struct spec *spec;
    const struct mounts *mounts; /* with real sources */
    const struct redactor *redactor;
    const struct relay_hooks *hooks;
    void *context;
    /* By the side that they come from. */
    struct lines lines[2];
    struct pending pending[2];
    struct lock_filter lock_filter;
    struct rule_check rule_check;
    size_t cancelled;   /* of the client's requests, to which a late answer may yet come */
    struct strv warned; /* each warning is given once */
};

void relay_init(struct relay *relay);
void relay_feed(struct relay *relay, enum side from, struct span bytes);
/* At the end of a side's stream: takes a last line that has no newline. */
void relay_finish(struct relay *relay, enum side from);

/* Whether the client still waits for an answer. Subscriptions do not count. */
bool relay_owes_answers(const struct relay *relay);
/* Answers all of the client's requests with an error. */
void relay_fail_all(struct relay *relay, const char *why);
void relay_free(struct relay *relay);
