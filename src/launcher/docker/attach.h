/* A container's stdio, as one raw connection to the engine. */
#pragma once

#include "launcher/docker/docker.h"

/* Attach before starting the container, or its early output is lost. */
int attach_open(const struct engine *engine, const char *handle, struct attachment *attachment,
                struct error *err);

/* The attachment for a connection on which the engine sends a container's stdout and stderr in
 * turns, each behind an 8-byte header. */
struct attachment attach_with_demux(int fd);
