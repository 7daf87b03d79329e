#include "init/strain.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/text.h"
#include "init/probe.h"

#define IDLE_INTERVAL_MS 1000
#define BUSY_INTERVAL_MS 10 /* so that a stream of replies does not pay for each */
#define AFTERMATH_MS 2000
#define UNREAD_MAX_BYTES MIB /* of frames: news is dropped while the host is suspended */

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

static bool input_is_stuck(struct strain *strain, const struct stream *input) {
    if (queue_len(&input->pending) == 0 || input->written != strain->input_written)
        strain->input_moved_at = strain->measured_at;
    strain->input_written = input->written;
    return strain->measured_at - strain->input_moved_at >= (int64_t)INPUT_STUCK_S * 1000;
}

uint32_t strain_measure(struct strain *strain, const struct link *link) {
    strain->measured_at = clock_ms();
    const bool met[STRAIN_KINDS] = {
        [STRAIN_MEMORY] = has_grown("memory.events", "memory/memory.oom_control", "oom_kill ",
                                    &strain->memory_kills),
        [STRAIN_PIDS] =
            has_grown("pids.events", "pids/pids.events", "max ", &strain->refused_forks),
        [STRAIN_TMP] = is_full("/tmp"),
        [STRAIN_RUN] = is_full("/run"),
        [STRAIN_INPUT] = input_is_stuck(strain, &link->streams[STREAM_STDIN]),
    };
    if (met[STRAIN_MEMORY])
        strain->memory_kill_seen_at = strain->measured_at;
    uint32_t bits = 0;
    for (int kind = 0; kind < STRAIN_KINDS; kind++)
        bits |= met[kind] ? STRAIN_BIT(kind) : 0;
    return bits;
}

void strain_report(struct link *link, uint32_t bits) {
    if (bits != 0 && queue_len(&link->outgoing) < UNREAD_MAX_BYTES)
        link_send_number(link, FRAME_STRAIN, STREAM_NONE, bits);
}

void strain_watch(struct strain *strain, struct link *link, bool has_output) {
    if (clock_ms() - strain->measured_at >= (has_output ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS))
        strain_report(link, strain_measure(strain, link));
}

int64_t strain_deadline(const struct strain *strain) {
    return strain->measured_at + IDLE_INTERVAL_MS;
}

bool strain_has_just_killed(const struct strain *strain) {
    return strain->memory_kills > 0 && clock_ms() - strain->memory_kill_seen_at < AFTERMATH_MS;
}
