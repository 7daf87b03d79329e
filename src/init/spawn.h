/* Starts the server, with its stdio on the channel's streams. */
#pragma once

#include <sys/types.h>

#include "init/channel.h"

/* Returns 0 with *pid, which leads a new session. Otherwise returns the status to exit with. */
int spawn_server(struct span setup, struct init_channel *channel, pid_t *pid, struct error *err);

/* Sets the size of the server's terminal, if it has one. `size` is as in FRAME_RESIZE. */
void spawn_resize(const struct init_channel *channel, uint32_t size);
