#include "run/consent.h"

#include "base/clock.h"
#include "egress/egress.h"
#include "os/dirs.h"
#include "os/platform.h"
#include "os/settings.h"

#define ONCE_IDLE_LIMIT_MS 60000 /* of a "once" that no call has come to use */

/* The log. */

/* `answer` is NULL for a question. A record that cannot be written is counted in the next. */
static void record(struct consent *consent, enum subject subject, const char *name,
                   const char *answer, bool is_stored) {
    AUTO_BUF struct buf fields = {0};
    buf_printf(&fields, "{\"kind\":\"%s\",\"name\":", subject_name(subject));
    json_put_str(&fields, name);
    if (answer != NULL)
        buf_printf(&fields, ",\"answer\":\"%s\"", answer);
    buf_add_str(&fields, is_stored ? ",\"from\":\"" DECISIONS_FILE "\"}" : "}");
    (void)recorder_write(consent->recorder, answer != NULL ? "decision" : "question", &fields,
                         NULL);
}

static void warn(struct consent *consent, const char *what, struct error *why) {
    error_format_context(why, "%s", what);
    recorder_warn(consent->recorder, span_of(why->text));
}

/* The stored decisions. */

/* A tool's decision is logged at each call that it decides. */
static void record_changes(struct consent *consent, const struct decisions *now) {
    for (size_t i = 0; i < now->len; i++) {
        const struct stored_decision *new = &now->items[i];
        if (new->subject == SUBJECT_HOST &&
            decisions_find(&consent->stored, SUBJECT_HOST, new->name) != new->standing)
            record(consent, SUBJECT_HOST, new->name, standing_name(new->standing), true);
    }
    for (size_t i = 0; i < consent->stored.len; i++) {
        const struct stored_decision *old = &consent->stored.items[i];
        if (old->subject == SUBJECT_HOST &&
            decisions_find(now, SUBJECT_HOST, old->name) == STANDING_NONE)
            record(consent, SUBJECT_HOST, old->name, "revoked", true);
    }
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           platform_change_time(a) == platform_change_time(b);
}

void consent_refresh(struct consent *consent) {
    struct stat file;
    if (consent->path == NULL || stat(consent->path, &file) < 0)
        file = (struct stat){0};
    if (is_same_file(&file, &consent->file))
        return;
    AUTO_FREE char *key = decisions_key(consent->spec->name, consent->spec->project);
    struct decisions now = {0};
    struct error why;
    if (decisions_load(key, &now, &why) < 0) {
        decisions_free(&now);
        warn(consent, "no stored decision holds until this is mended", &why);
    }
    if (decisions_obstacle(consent->spec) == NULL)
        record_changes(consent, &now);
    decisions_free(&consent->stored);
    consent->stored = now;
    consent->file = file;
    consent->has_news = true;
}

/* The answer holds for this call even if it cannot be kept. */
static bool store(struct consent *consent, const struct question *question, enum reply reply) {
    AUTO_FREE char *key = decisions_key(consent->spec->name, consent->spec->project);
    AUTO_DECISIONS struct decisions change = {0};
    enum standing standing = reply == REPLY_ALWAYS ? STANDING_ALWAYS : STANDING_NEVER;
    struct error why;
    decisions_add(&change, question->subject, question->name, standing);
    if (decisions_store(key, &change, &why) < 0) {
        warn(consent, "your answer holds for this call, but could not be stored", &why);
        return false;
    }
    consent_refresh(consent);
    return true;
}

/* Answers that pass. */

static void forget(struct consent *consent, bool (*is_over)(const struct passing_reply *passing)) {
    size_t kept = 0;
    for (size_t i = 0; i < consent->passing_len; i++)
        if (!is_over(&consent->passing[i]))
            consent->passing[kept++] = consent->passing[i];
    consent->passing_len = kept;
}

static bool is_yes(const struct passing_reply *passing) {
    return reply_allows(passing->reply);
}

static bool is_no(const struct passing_reply *passing) {
    return !is_yes(passing) && passing->reply != REPLY_PENDING;
}

static bool is_stale_yes(const struct passing_reply *passing) {
    return is_yes(passing) && clock_ms() - passing->at_ms > ONCE_IDLE_LIMIT_MS;
}

static void review_connections(struct consent *consent) {
    if (consent->has_news && consent->egress != NULL)
        egress_review(consent->egress);
    consent->has_news = false;
}

/* What is stored needs no passing reply, which would outlast `allow --revoke`. */
static void settle_host(struct consent *consent, const char *name, enum reply reply,
                        bool is_stored) {
    for (size_t i = 0; i < consent->passing_len; i++) {
        struct passing_reply *passing = &consent->passing[i];
        AUTO_BUF struct buf text = {0};
        host_rule_put(&text, &passing->host);
        if (strcmp(buf_str(&text), name) != 0)
            continue;
        passing->reply = reply;
        passing->at_ms = clock_ms();
        if (is_stored)
            *passing = consent->passing[--consent->passing_len];
        break;
    }
    consent->has_news = true;
    review_connections(consent);
}

/* The asker's hooks. */

static enum reply look_up_tool(void *context, const char *tool) {
    enum standing standing =
        decisions_find(&((struct consent *)context)->stored, SUBJECT_TOOL, tool);
    if (standing == STANDING_NONE)
        return REPLY_PENDING;
    return standing == STANDING_ALWAYS ? REPLY_ALWAYS : REPLY_NEVER;
}

static void on_asked(void *context, const struct question *question) {
    record(context, question->subject, question->name, NULL, false);
}

static void on_decided(void *context, const struct question *question, enum reply reply,
                       bool was_stored) {
    struct consent *consent = context;
    bool is_lasting = reply == REPLY_ALWAYS || reply == REPLY_NEVER;
    record(consent, question->subject, question->name, reply_name(reply), was_stored);
    bool is_stored = !was_stored && is_lasting && store(consent, question, reply);
    if (question->subject == SUBJECT_HOST)
        settle_host(consent, question->name, reply, is_stored);
}

static void on_refused(void *context, const char *tool, const char *why) {
    recorder_denied(((struct consent *)context)->recorder, false, "tool", tool, why);
}

static void on_call_begins(void *context) {
    struct consent *consent = context;
    forget(consent, is_no);
    strv_free(&consent->looked_up);
}

static void on_calls_ended(void *context) {
    forget(context, is_yes);
}

/* The owner's calls. */

int consent_open(struct consent *consent, struct recorder *recorder, struct error *err) {
    uint64_t limit_s = 0;
    consent->spec = recorder->plan->spec;
    consent->recorder = recorder;
    consent->path = dirs_path(DIR_CONFIG, DECISIONS_FILE, NULL);
    if (setting_number(SETTING_ASK_TIMEOUT, &limit_s, err) < 0)
        return -1;
    consent->limit_ms = (int64_t)limit_s * 1000;
    consent_refresh(consent);
    return platform_random(consent->random, sizeof consent->random, err);
}

void consent_free(struct consent *consent) {
    asker_free(consent->asker);
    decisions_free(&consent->stored);
    strv_free(&consent->looked_up);
    free(consent->passing);
    free(consent->path);
}

static void send_to_asker(void *asker, const struct mcp_message *message) {
    asker_from_server(asker, message);
}

struct mcp_sink consent_join(struct consent *consent, struct mcp_sink client,
                             struct mcp_sink server) {
    static const struct asker_hooks hooks = {.look_up_tool = look_up_tool,
                                             .asked = on_asked,
                                             .decided = on_decided,
                                             .refused = on_refused,
                                             .call_begins = on_call_begins,
                                             .calls_ended = on_calls_ended};
    consent->server = server;
    if (!spec_asks_anything(consent->spec))
        return client;
    struct asker_options options = {.spec = consent->spec,
                                    .client = client,
                                    .server = server,
                                    .limit_ms = consent->limit_ms,
                                    .now_ms = clock_ms,
                                    .hooks = &hooks,
                                    .context = consent};
    memcpy(options.random, consent->random, sizeof options.random);
    consent->asker = asker_new(&options);
    return (struct mcp_sink){.send = send_to_asker, .self = consent->asker};
}

/* A call that follows `allow --revoke` must not find its connection still open. That is ended once
 * the call has begun, so that the call's failure is explained. */
void consent_from_client(struct consent *consent, const struct mcp_message *message) {
    if (message->kind == MCP_REQUEST && (consent->asker != NULL || consent->stored.len > 0))
        consent_refresh(consent);
    if (consent->asker != NULL)
        asker_from_client(consent->asker, message);
    else
        mcp_send(&consent->server, message);
    review_connections(consent);
}

void consent_handshake_is_over(struct consent *consent) {
    if (consent->asker != NULL)
        asker_handshake_is_over(consent->asker);
}

void consent_withdraw(struct consent *consent) {
    if (consent->asker != NULL)
        asker_withdraw(consent->asker);
}

void consent_close(struct consent *consent) {
    if (consent->asker != NULL)
        asker_close(consent->asker);
}

void consent_tick(struct consent *consent) {
    if (consent->stored.len > 0 || consent->passing_len > 0)
        consent_refresh(consent);
    review_connections(consent);
    if (consent->asker == NULL)
        return;
    asker_tick(consent->asker);
    if (!asker_has_calls(consent->asker))
        forget(consent, is_stale_yes);
}
