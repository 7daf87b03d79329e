/* A container's stdio, as one raw connection to the engine. */
#pragma once

#include "engine/engine.h"

/* Returns a descriptor. What is written goes to the container's stdin; what is read has to go
 * through demux_next. Attach before starting, or early output is lost. */
int attach_open(const struct engine *engine, const char *container, struct error *err);

/* The engine sends stdout and stderr in turns, each behind an 8-byte header. Start with {0}. */
struct demux {
    unsigned char header[8];
    size_t header_len;
    size_t left;
};

enum demux_result {
    DEMUX_MALFORMED = -1,
    DEMUX_NONE, /* the input is used up */
    DEMUX_STDOUT,
    DEMUX_STDERR,
};

/* Takes the next piece of either stream off `input`, wherever the reads were cut. */
enum demux_result demux_next(struct demux *demux, struct span *input, struct span *piece);
