/* Holds a server to the tool definitions and instructions in its lock. Without a lock it does
 * nothing. It does no I/O. */
#pragma once

#include "relay/mask.h"
#include "relay/message.h"
#include "spec/spec.h"

/* The owner sets the first four members, all borrowed. */
struct warden {
    const struct spec *spec;
    const struct masks *masks;
    /* Called once for each thing that is withheld. `kind` is "tool" or "instructions". */
    void (*withheld)(void *context, const char *kind, const char *name, const char *why);
    void *context;
    struct strv changed;  /* the locked tools that the server has redefined */
    struct strv reported; /* so that a client that lists again and again does not fill the log */
};

/* Cuts what the lock lacks out of a result that lies in the splice's original. Fails if a client
 * could find other tools or instructions in it than we do. */
int warden_vet(struct warden *warden, struct splice *splice, struct span result, struct error *err);

/* Fails, saying why, if the tool may not be called. */
int warden_check_tool(const struct warden *warden, const char *name, struct error *err);

void warden_free(struct warden *warden);
