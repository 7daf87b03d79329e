/* The part of `doctor` that is about AI clients' config files. */
#pragma once

#include "os/jtree.h"

/* Finds entries whose program is missing, and servers that run without a box. */
void doctor_check_clients(cJSON *findings);
