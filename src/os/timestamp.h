/* Times as we store them: UTC, like 2026-01-31T09:30:00.250Z, so that they sort as text. */
#pragma once

#include "base/buf.h"

struct timestamp {
    char text[40];
};

int64_t timestamp_now_ms(void);
struct timestamp timestamp_at(int64_t unix_ms);
struct timestamp timestamp_now(void);

/* Reads how long ago (90s, 15m, 2h, 30d), or a date with an optional time, which is local unless
 * it ends in Z. */
int timestamp_parse(const char *text, int64_t *unix_ms, struct error *err);

/* Appends a stored time in the local zone, to the second; "?" if it is not one. */
void timestamp_put_local(struct buf *out, const char *stored);
