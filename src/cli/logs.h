/* The forms of `logs` that sum logs up instead of printing their records. */
#pragma once

#include "base/strv.h"

/* Each returns the exit status, or -1. */
int logs_verify(const struct strv *ids, bool wants_json, struct error *err);
int logs_suggest(const char *id, bool wants_json, struct error *err);
