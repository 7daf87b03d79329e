/* Where the endpoint's bearer tokens come from. Each `token` is a secret buffer of the caller's. No
 * error quotes a token. */
#pragma once

#include "base/buf.h"
#include "spec/spec.h"

/* The parts of --token's [NAME=]SOURCE. `name` is empty if it has none. */
struct token_source {
    char name[NAME_MAX_BYTES + 1];
    const char *source; /* lies in the text */
};

int token_source_parse(const char *text, struct token_source *parsed, struct error *err);
int token_fetch(const char *source, struct buf *token, struct error *err);
int token_read_file(const char *path, struct buf *token, struct error *err);

/* Reads the token that we keep for a port, having made it if there was none. Returns its file's
 * path, which the caller frees, or NULL. */
char *token_read_stored(uint16_t port, struct buf *token, struct error *err);

/* Appends `count` bytes of randomness, in hexadecimal. `count` is at most 32. */
int token_put_random(struct buf *out, size_t count, struct error *err);
