#include "init/limit_watch.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "init/probe.h"

#define IDLE_INTERVAL_MS 1000
#define BUSY_INTERVAL_MS 10 /* so that a stream of replies does not pay for each */
#define AFTERMATH_MS 2000
#define UNREAD_MAX_BYTES MIB /* past this, as when the host is suspended, reports are dropped */

/* Whether the number after `key` in a cgroup file has grown past *count, which it then becomes. */
static bool has_grown(const char *v2_name, const char *v1_name, const char *key, uint64_t *count) {
    AUTO_BUF struct buf text = {0};
    probe_read_cgroup(v2_name, v1_name, &text);
    struct span line;
    for (struct span rest = buf_view(&text); text_split(&rest, '\n', &line);) {
        uint64_t number;
        if (span_starts(line, key) &&
            text_to_uint(span_skip(line, strlen(key)), UINT64_MAX, &number) && number > *count) {
            *count = number;
            return true;
        }
    }
    return false;
}

static bool is_full(const char *path) {
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == TMPFS_MAGIC && status.f_blocks > 0 &&
           status.f_bavail == 0;
}

static bool input_is_stuck(struct limit_watch *limit_watch, const struct init_stream *input) {
    if (queue_len(&input->pending) == 0 || input->written != limit_watch->input_written)
        limit_watch->input_moved_at = limit_watch->measured_at;
    limit_watch->input_written = input->written;
    return limit_watch->measured_at - limit_watch->input_moved_at >= (int64_t)INPUT_STUCK_S * 1000;
}

uint32_t limit_watch_measure(struct limit_watch *limit_watch, const struct init_channel *channel) {
    limit_watch->measured_at = clock_ms();
    const bool met[LIMIT_KINDS] = {
        [LIMIT_MEMORY] = has_grown("memory.events", "memory/memory.oom_control", "oom_kill ",
                                   &limit_watch->memory_kills),
        [LIMIT_PIDS] =
            has_grown("pids.events", "pids/pids.events", "max ", &limit_watch->refused_forks),
        [LIMIT_TMP] = is_full("/tmp"),
        [LIMIT_RUN] = is_full("/run"),
        [LIMIT_INPUT] = input_is_stuck(limit_watch, &channel->streams[STREAM_STDIN]),
    };
    if (met[LIMIT_MEMORY])
        limit_watch->memory_kill_seen_at = limit_watch->measured_at;
    uint32_t bits = 0;
    for (int kind = 0; kind < LIMIT_KINDS; kind++)
        bits |= met[kind] ? LIMIT_BIT(kind) : 0;
    return bits;
}

void limit_watch_report(struct init_channel *channel, uint32_t bits) {
    if (bits != 0 && queue_len(&channel->outgoing) < UNREAD_MAX_BYTES)
        init_channel_send_number(channel, FRAME_LIMIT_HIT, STREAM_NONE, bits);
}

void limit_watch_tick(struct limit_watch *limit_watch, struct init_channel *channel,
                      bool has_output) {
    if (clock_ms() - limit_watch->measured_at >= (has_output ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS))
        limit_watch_report(channel, limit_watch_measure(limit_watch, channel));
}

int64_t limit_watch_deadline(const struct limit_watch *limit_watch) {
    return limit_watch->measured_at + IDLE_INTERVAL_MS;
}

bool limit_watch_has_just_killed(const struct limit_watch *limit_watch) {
    return limit_watch->memory_kills > 0 &&
           clock_ms() - limit_watch->memory_kill_seen_at < AFTERMATH_MS;
}
