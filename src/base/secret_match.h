/* Finds secrets' values in text: as they are, without the spaces or quotes around them, and under
 * any depth of JSON escaping. The host masks what this finds, and the built-in servers keep from
 * cutting it. */
#pragma once

#include "base/buf.h"

#define REDACT_MIN_BYTES 4 /* anything shorter occurs by chance in all text */

/* Tells a box which of its variables are secrets: their names, with commas between. */
#define SECRET_NAMES_VARIABLE "MCP_BOX_SECRET_NAMES"

/* {0} masks nothing. */
struct redactor {
    struct buf values; /* NAME=VALUE and a NUL, for each */
    struct buf sought; /* the same, for each form of a value that is looked for */
    bool may_start[256];
};

/* Takes over `values`, as secrets_fetch makes them. An empty value masks nothing. */
int redactor_init(struct redactor *redactor, struct buf *values, struct error *err);
void redactor_free(struct redactor *redactor);

struct secret_match {
    size_t len; /* 0 if there is none */
    struct span name;
    bool is_open; /* more text could change the answer */
};

/* The longest secret that `text` starts with. To be quick, ask `may_start` first. */
struct secret_match redactor_find(const struct redactor *redactor, struct span text);
