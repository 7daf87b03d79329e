/* Reads the values that users type. Each error shows the right form. */
#pragma once

#include "base/buf.h"

int value_bool(const char *text, bool *out, struct error *err);

/* Bytes, from a size such as "512m" up to 16t. 0 if it is none. */
uint64_t value_size(const char *text);

/* Each limit may also be "unlimited", which gives 0. */
int value_memory(const char *text, uint64_t *bytes, struct error *err);
int value_millicpus(const char *text, uint64_t *millicpus, struct error *err);
int value_pids(const char *text, uint64_t *pids, struct error *err);

/* Splits NAME[=VALUE]. *value is NULL without the "=". */
int value_assignment(const char *text, struct span *name, const char **value, struct error *err);

/* Appends a size as value_memory reads it, such as "512m". */
void value_put_memory(struct buf *out, uint64_t bytes);
