/* Holds a server to the tool definitions and instructions in its lock. Without a lock it does
 * nothing. It does no I/O. */
#pragma once

#include "mcp/strict.h"
#include "secret/redact.h"
#include "spec/spec.h"

/* The owner sets the first four members, all borrowed. */
struct lock_filter {
    const struct spec *spec;
    const struct redactor *redactor;
    /* Called once for each thing that is withheld. `kind` is "tool" or "instructions". */
    void (*withheld)(void *context, const char *kind, const char *name, const char *why);
    void *context;
    struct strv changed;  /* the locked tools that the server has redefined */
    struct strv reported; /* so that a client that lists again and again does not fill the log */
};

/* Cuts what the lock lacks out of a result that lies in the splice's original. Fails if a client
 * could find other tools or instructions in it than we do. */
int lock_filter_vet(struct lock_filter *lock_filter, struct splice *splice, struct span result,
                    struct error *err);

/* Fails, saying why, if the tool may not be called. */
int lock_filter_check_tool(const struct lock_filter *lock_filter, const char *name,
                           struct error *err);

void lock_filter_free(struct lock_filter *lock_filter);
