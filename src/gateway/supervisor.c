#include "gateway/supervisor.h"

#include <inttypes.h>

#define BACK_OFF_FIRST_MS 250
#define BACK_OFF_DOUBLINGS 8 /* to about a minute */
#define RESTARTS_UNASKED 5   /* after these, only a call restarts the server */
#define HEALTHY_MS 30000     /* a server that ran this long has its earlier failures forgotten */
#define PATIENCE_MS 2000     /* a call waits for a restart that is this near */
#define START_MIN_MS 120000
#define START_DOUBLINGS 5

static int64_t doubled(int64_t value, int times, int max_times) {
    return value * ((int64_t)1 << (times < max_times ? times : max_times));
}

bool supervisor_restarts_unasked(const struct supervisor *supervisor) {
    return supervisor->failures <= RESTARTS_UNASKED;
}

bool supervisor_should_start(const struct supervisor *supervisor, int64_t now, bool has_calls) {
    return now >= supervisor->restart_at && (has_calls || supervisor_restarts_unasked(supervisor));
}

int supervisor_check(const struct supervisor *supervisor, int64_t now, struct error *err) {
    int64_t wait_ms = supervisor->restart_at - now;
    if (wait_ms <= PATIENCE_MS)
        return 0;
    return error_set(err, "%s; it can start again in %" PRId64 " s", supervisor->last_failure.text,
                     (wait_ms + 999) / 1000);
}

void supervisor_note_ready(struct supervisor *supervisor, int64_t now) {
    supervisor->is_ready = true;
    supervisor->ready_since = now;
}

void supervisor_note_failure(struct supervisor *supervisor, int64_t now, const struct error *why) {
    bool was_healthy = supervisor->is_ready && now - supervisor->ready_since >= HEALTHY_MS;
    int earlier = was_healthy ? 0 : supervisor->failures;
    *supervisor = (struct supervisor){
        .failures = earlier < INT16_MAX ? earlier + 1 : earlier,
        .restart_at = now + doubled(BACK_OFF_FIRST_MS, earlier, BACK_OFF_DOUBLINGS),
        .last_failure = *why,
    };
}

/* One more failure is allowed for, as a start that is under way may have begun too early. */
void supervisor_try_again(struct supervisor *supervisor) {
    if (supervisor->failures >= RESTARTS_UNASKED)
        supervisor->failures = RESTARTS_UNASKED - 1;
    supervisor->restart_at = 0;
}

void supervisor_note_request(struct supervisor *supervisor, int64_t now) {
    if (!supervisor->owes_answer)
        supervisor->silent_since = now;
    supervisor->owes_answer = true;
}

void supervisor_note_message(struct supervisor *supervisor, int64_t now, bool owes_answer) {
    supervisor->owes_answer = owes_answer;
    supervisor->was_pinged = false;
    supervisor->silent_since = now;
}

void supervisor_excuse_silence(struct supervisor *supervisor, int64_t now) {
    supervisor->silent_since = now;
}

/* A start may include the building of an image, so each try gets longer than the last. */
static int64_t start_limit_ms(const struct supervisor *supervisor, int64_t hang_ms) {
    return doubled(hang_ms > START_MIN_MS ? hang_ms : START_MIN_MS, supervisor->failures,
                   START_DOUBLINGS);
}

/* A ready server is pinged half-way to the limit. If it answers, it is only slow. */
enum supervisor_advice supervisor_advise(struct supervisor *supervisor, int64_t now,
                                         int64_t hang_ms, struct error *why) {
    if (!supervisor->owes_answer || hang_ms == 0)
        return SUPERVISOR_WAIT;
    int64_t silent_ms = now - supervisor->silent_since;
    if (supervisor->is_ready && !supervisor->was_pinged) {
        if (silent_ms < hang_ms / 2)
            return SUPERVISOR_WAIT;
        supervisor->was_pinged = true;
        /* The machine may have been suspended. The ping gets its half of the limit regardless. */
        supervisor->silent_since = now - hang_ms / 2;
        return SUPERVISOR_PING;
    }
    if (silent_ms < (supervisor->is_ready ? hang_ms : start_limit_ms(supervisor, hang_ms)))
        return SUPERVISOR_WAIT;
    error_format(why, "it has been silent for %" PRId64 " s (MCP_BOX_HANG_TIMEOUT)",
                 silent_ms / 1000);
    return SUPERVISOR_RESTART;
}
