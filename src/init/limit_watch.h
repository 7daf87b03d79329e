/* Notices the limits that the box runs into. The kernel tells only the process that met one, which
 * may be dead, or may not pass it on. */
#pragma once

#include "init/channel.h"

/* Start with {0}. */
struct limit_watch {
    int64_t measured_at;
    uint64_t memory_kills;
    int64_t memory_kill_seen_at;
    uint64_t refused_forks;
    uint64_t input_written;
    int64_t input_moved_at;
};

/* Returns a LIMIT_BIT for each limit that holds now, or has been met since the last call. */
uint32_t limit_watch_measure(struct limit_watch *limit_watch, const struct init_channel *channel);
/* Tells the host of any such bits. */
void limit_watch_report(struct init_channel *channel, uint32_t bits);

/* Does both, if it is due. Call it before the server's output is read, so that the host hears of a
 * limit ahead of the reply that it spoiled. */
void limit_watch_tick(struct limit_watch *limit_watch, struct init_channel *channel,
                      bool has_output);
/* When it is due at the latest, by clock_ms. */
int64_t limit_watch_deadline(const struct limit_watch *limit_watch);

/* Whether a process was killed for memory so lately that the server's end may follow from it. */
bool limit_watch_has_just_killed(const struct limit_watch *limit_watch);
