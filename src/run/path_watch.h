/* Decides when to look at a box's protected and hidden paths, and tells of what it finds: on
 * stderr, in the audit log, in a call's result, and through an alert. */
#pragma once

#include "audit/recorder.h"
#include "mounts/hidden_watch.h"
#include "mounts/watched_paths.h"

/* Start with {.recorder = ...}. */
struct path_watch {
    struct recorder *recorder;
    struct watched_paths paths;
    struct hidden_watch hidden;
    bool has_told_of_hidden; /* a command, which is not restarted */
    size_t open_calls;
    struct buf exposed;   /* the first path that needed a restart */
    int64_t allowance;    /* of a path scan's work; a search is put off while it is negative */
    int64_t allowance_at; /* when it was last added to */
    bool owes_a_search;
    bool owes_the_host; /* that search is to include the host's own files */
    int64_t host_searched_at;
    struct error gap; /* what a search last could not look at */
    struct error hidden_gap;
    size_t alerts; /* that this run has raised */
    /* For the next result. */
    struct buf restart_news;
    struct strv news;
    size_t news_left_out;
};

/* Before each box starts, once the plan has its protection. */
int path_watch_begin(struct path_watch *watch, struct error *err);

void path_watch_tick(struct path_watch *watch);
/* Before the client's messages are passed on. */
void path_watch_before_input(struct path_watch *watch);
void path_watch_call_begins(struct path_watch *watch);
void path_watch_call_ends(struct path_watch *watch);
/* Takes a FRAME_UNPROTECTED's payload. Fails if it names no protected path. */
int path_watch_take_loss(struct path_watch *watch, struct span target, struct error *err);
void path_watch_box_ended(struct path_watch *watch);

/* Whether a look has found a path that only a new box can protect. Stays true until one begins. */
bool path_watch_needs_restart(struct path_watch *watch);
/* Says that the box is being restarted, and for which path. */
void path_watch_tell_of_restart(struct path_watch *watch);

/* Appends a line for each thing that no result has told of yet. */
void path_watch_put_news(const struct path_watch *watch, struct buf *note);
void path_watch_clear_news(struct path_watch *watch);

void path_watch_free(struct path_watch *watch);
