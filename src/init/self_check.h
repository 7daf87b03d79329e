#pragma once

#include "init/channel.h"

/* Compares the box with what the set-up expects, and sends a FRAME_PROBE for each finding. */
void check_box(struct span setup, struct init_channel *channel);
