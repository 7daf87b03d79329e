/* The project that the npm recipe installs for the user's own Node code. It has that code's
 * dependencies and lock, but none of its files or scripts. */
#pragma once

#include "os/tar.h"
#include "spec/own_start.h"

struct own_node {
    const struct own_code *code;
    enum node_runner runner;
    bool has_dev; /* the devDependencies are installed too */
};

/* Whether it has devDependencies that it may use unboxed. An installed package does not. */
bool own_node_wants_dev(const struct own_code *code);
/* A tar_filler for a struct own_node. */
int own_node_add_files(struct tar *tar, const void *context, struct error *err);
