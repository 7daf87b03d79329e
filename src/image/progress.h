/* The worker's log: how it tells every waiting mcp-box how things stand.
 * A record is one line whose first byte gives its kind. */
#pragma once

#include "base/lines.h"

enum progress_kind {
    PROGRESS_STEP = '+',   /* always shown */
    PROGRESS_DETAIL = ' ', /* shown in passing, and after a failure */
    PROGRESS_METER = '%',  /* shown in passing */
    PROGRESS_DONE = '=',   /* last, after success */
    PROGRESS_FAILED = '!', /* last, with the error */
};

/* In the worker, whose stdout is the log. */
void progress_report(enum progress_kind kind, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reports bytes moved, a few times a second at most: as a bar, or as a count if `total` is 0. */
void progress_meter(int64_t done, int64_t total);

#define PROGRESS_RECENT_LINES 12

/* In a waiting process. */
struct progress_view {
    struct lines lines;
    struct buf recent[PROGRESS_RECENT_LINES];
    size_t recent_count;
    struct buf latest; /* the last detail or meter of this step */
    int64_t step_began_ms;
    int64_t reminded_ms;
    bool has_passing_line;
    bool done;
    struct error failure;
};

struct progress_view progress_view_begin(void);
void progress_view_feed(struct progress_view *view, struct span bytes);
/* Call it often. Where stderr is no terminal, it says now and then how a long step stands. */
void progress_view_remind(struct progress_view *view, int64_t now_ms);
/* Tidies the terminal and frees the view. Returns the worker's outcome. */
int progress_view_end(struct progress_view *view, struct error *err);
