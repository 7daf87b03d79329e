/* How a dir: source is started in its box, and so what its image needs. */
#pragma once

#include "spec/own_code.h"

/* In the image: makes Node read TypeScript. */
#define TYPESCRIPT_LOADER "typescript.mjs"
/* In the image: starts the build of Bun for its machine. */
#define BUN_STARTER "bun.sh"

enum node_runner {
    RUNNER_NODE,
    RUNNER_TYPESCRIPT,
    RUNNER_BUN,
};

/* Appends the words that go before the server's arguments, `args`. With a script and --bin, that
 * program gets the script first, unless `args` has it in another place. */
int own_start_command(const struct source *source, const struct own_code *code,
                      const struct strv *args, struct strv *command, struct error *err);
/* It does not depend on --bin, which is no part of an image's identity. */
enum node_runner own_start_runner(const struct source *source, const struct own_code *code);
/* Of all that decides what is installed for the code. */
struct digest own_start_digest(const struct source *source, const struct own_code *code);
