/* Gives a running remote the token of its stored login. It follows a `login`, a `logout` or a
 * refresh by any other process, and refreshes the token off the loop. It never opens a browser. */
#pragma once

#include "remote/options.h"

struct keeper;

struct keeper_options {
    uv_loop_t *loop;
    const char *server;        /* its URL, as the spec has it */
    const char *login_command; /* to tell the client */
    bool has_own_header;       /* the user sends an Authorization header, so no login is used */
    /* Comes before a token is first given out. */
    void (*new_token)(void *context, struct span token);
    /* The remote was told "not yet", and can now be woken. */
    void (*refreshed)(void *context);
    void *context;
};

/* Copies the options. */
struct keeper *keeper_open(const struct keeper_options *options);
struct remote_auth keeper_auth(struct keeper *keeper);
/* A refresh that is under way keeps the loop running until it is saved. Takes NULL. */
void keeper_close(struct keeper *keeper);
