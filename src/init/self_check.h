#pragma once

#include "init/link.h"

/* Compares the box with what the set-up expects, and sends a FRAME_PROBE for each finding. */
void check_box(struct span setup, struct link *link);
