#include "egress/renewal.h"

#include "base/clock.h"
#include "broker/broker.h"
#include "egress/job.h"

#define RUNS_AT_ONCE 5 /* after that many in quick succession, one in each interval */
#define INTERVAL_MS 30000

struct renewal {
    struct egress *egress;
    struct key *key;
    struct job *job;
    struct renewal *next;

    /* The thread's. */
    struct secret_refs source;
    struct secrets fetched;
    int result;
    struct error error;
};

static void work(void *data) {
    struct renewal *renewal = data;
    renewal->result =
        secrets_fetch(&renewal->source, &(struct mounts){0}, &renewal->fetched, &renewal->error);
}

static void release(void *data) {
    struct renewal *renewal = data;
    secret_refs_free(&renewal->source);
    secrets_free(&renewal->fetched);
    free(renewal);
}

static void unlist(struct renewal *renewal) {
    struct renewal **link = &renewal->egress->renewals;
    while (*link != renewal)
        link = &(*link)->next;
    *link = renewal->next;
    renewal->key->is_renewing = false;
}

static void warn(struct egress *egress, const struct key *key, const char *why) {
    struct error line;
    error_format(&line, "the key %s was rejected, and was not fetched again: %s", key->name, why);
    egress->warn(egress->context, line.text);
}

static void on_done(void *data, bool has_worked) {
    struct renewal *renewal = data;
    struct egress *egress = renewal->egress;
    unlist(renewal);
    if (has_worked && renewal->result == 0)
        renewal->result = keys_renew(&egress->broker->keys, renewal->key,
                                     buf_view(&renewal->fetched.items[0].value), &renewal->error);
    if (has_worked && renewal->result < 0)
        warn(egress, renewal->key, renewal->error.text);
    egress->resume(egress);
}

static const struct secret_ref *find_command(const struct spec *spec, const char *name) {
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const struct secret_ref *ref = &spec->secrets.items[i];
        if (strcmp(ref->name, name) == 0 && ref->from == SECRET_FROM_COMMAND)
            return ref;
    }
    return NULL;
}

/* Each run puts the key's clock an interval ahead, and it may be only so far ahead of the time. */
static bool spend_run(struct key *key) {
    int64_t now = clock_ms();
    int64_t next = (key->renewal_clock_ms > now ? key->renewal_clock_ms : now) + INTERVAL_MS;
    if (next - now > (int64_t)RUNS_AT_ONCE * INTERVAL_MS)
        return false;
    key->renewal_clock_ms = next;
    return true;
}

void renewal_begin(struct egress *egress, struct key *key) {
    static const struct job_ops ops = {.work = work, .done = on_done, .release = release};
    const struct secret_ref *command = find_command(egress->spec, key->name);
    if (command == NULL || key->is_renewing || !spend_run(key))
        return;
    if (!egress->may_run_commands) {
        warn(egress, key,
             "a protected path has been replaced, so the box may have changed what "
             "the command runs; start the server again");
        return;
    }
    struct renewal *renewal = NEW(struct renewal);
    struct error err;
    *renewal = (struct renewal){.egress = egress, .key = key, .next = egress->renewals};
    secret_refs_put(&renewal->source, command);
    struct job *job = job_start(egress->loop, &ops, renewal, &err);
    if (job == NULL) {
        warn(egress, key, err.text);
        return;
    }
    renewal->job = job;
    egress->renewals = renewal;
    key->is_renewing = true;
}

void renewals_cancel(struct egress *egress) {
    while (egress->renewals != NULL) {
        struct renewal *renewal = egress->renewals;
        unlist(renewal);
        job_cancel(renewal->job);
    }
}
