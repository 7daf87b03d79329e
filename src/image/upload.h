/* Sends a tar archive to the engine while it is being written. */
#pragma once

#include "engine/events.h"
#include "os/tar.h"

struct upload {
    const struct buf *path; /* of the POST */
    tar_filler fill;        /* runs on a thread of its own */
    const void *fill_context;
    event_handler on_event; /* may be NULL */
    void *event_context;
};

/* If `fill` fails the request is broken off, so the engine never takes part of an archive for the
 * whole. */
int upload_send(const struct engine *engine, const struct upload *upload, struct error *err);
