#include "cli/logs.h"

#include <errno.h>
#include <stdio.h>

#include "audit/log_folder.h"
#include "audit/log_reader.h"
#include "audit/render.h"
#include "base/clock.h"
#include "base/json.h"
#include "cli/box_choice.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "mounts/folder_stamps.h"
#include "os/say.h"
#include "os/timestamp.h"

#define FOLLOW_INTERVAL_MS 100
#define FINISHED ((off_t)-1)

struct view {
    bool wants_json;
    bool with_ids;
    bool only_denials;
    struct timestamp since; /* each is empty if not given */
    struct timestamp until;
    struct strv ids;
    off_t *offsets; /* for each ID, how far its log has been printed */
};

static void view_free(struct view *view) {
    strv_free(&view->ids);
    free(view->offsets);
}

static bool is_wanted(const struct view *view, struct span record) {
    AUTO_BUF struct buf time = {0};
    json_string(json_get(record, "time"), &time);
    return (!view->only_denials || json_string_is(json_get(record, "event"), "denied")) &&
           strcmp(buf_str(&time), view->since.text) >= 0 &&
           (view->until.text[0] == '\0' || strcmp(buf_str(&time), view->until.text) <= 0);
}

static int print_line(const struct view *view, const char *id, struct span line,
                      struct error *err) {
    struct span record;
    if (json_parse(line, &record, err) < 0) {
        say("skipped a line that is not a record; `mcp-box logs %s --verify` finds it", id);
        return 0;
    }
    if (!is_wanted(view, record))
        return 0;
    if (view->wants_json)
        return output_json(record, err);
    AUTO_BUF struct buf text = {0};
    render_record(record, view->with_ids, &text);
    puts(buf_str(&text));
    return buf_check(&text, err);
}

/* Liveness is asked first, so that nothing written before the writer ended is missed. An empty log
 * may not have been locked yet. */
static int print_news(const struct view *view, const char *id, off_t *offset, struct error *err) {
    bool is_live = log_folder_is_live(id);
    AUTO_FREE char *path = log_folder_path(id, false, err);
    AUTO_LOG_READER struct log_reader reader = {.fd = -1};
    off_t from = *offset;
    *offset = FINISHED;
    if (path == NULL || log_reader_open(&reader, path, from, err) < 0)
        return path != NULL && errno == ENOENT ? 0 : -1;
    struct span line;
    int found = 0;
    while (!ferror(stdout) && (found = log_reader_next(&reader, &line, err)) > 0)
        if (print_line(view, id, line, err) < 0)
            return -1;
    if (is_live || (view->with_ids && (reader.offset == 0 || log_folder_is_live(id))))
        *offset = reader.offset;
    return found < 0 ? -1 : 0;
}

static void add_logs(struct view *view, const struct strv *ids) {
    for (size_t i = 0; i < ids->len; i++) {
        view->offsets = array_grow(view->offsets, view->ids.len, sizeof *view->offsets);
        strv_add(&view->ids, ids->items[i]);
    }
}

/* Both lists are in alphabetical order, so one pass finds what is new. */
static int add_new_logs(struct view *view, struct strv *known, struct error *err) {
    AUTO_STRV struct strv now = {0};
    AUTO_STRV struct strv added = {0};
    if (log_folder_list(&now, err) < 0)
        return -1;
    strv_sort(&now);
    for (size_t i = 0, k = 0; i < now.len; i++) {
        while (k < known->len && strcmp(known->items[k], now.items[i]) < 0)
            k++;
        if (k == known->len || strcmp(known->items[k], now.items[i]) != 0)
            strv_add(&added, now.items[i]);
    }
    strv_free(known);
    *known = now;
    now = (struct strv){0};
    log_folder_sort_by_start(&added);
    add_logs(view, &added);
    return 0;
}

static int print_logs(struct view *view, bool follows, struct error *err) {
    AUTO_STRV struct strv known = {0};
    AUTO(folder_stamps_free) struct folder_stamps folder = {0};
    AUTO_FREE char *any_log = log_folder_path("any", false, err);
    if (any_log == NULL)
        return -1;
    folder_stamps_add_parent(&folder, any_log);
    for (;; clock_sleep_ms(FOLLOW_INTERVAL_MS)) {
        if (view->with_ids && folder_stamps_renew(&folder) && add_new_logs(view, &known, err) < 0)
            return -1;
        bool may_grow = view->with_ids;
        for (size_t i = 0; i < view->ids.len; i++) {
            if (view->offsets[i] != FINISHED &&
                print_news(view, view->ids.items[i], &view->offsets[i], err) < 0)
                return -1;
            may_grow |= view->offsets[i] != FINISHED;
        }
        if (fflush(stdout) != 0 || ferror(stdout) || !follows || !may_grow)
            return 0;
    }
}

static int read_time(const struct invocation *call, const char *flag, struct timestamp *stamp,
                     struct error *err) {
    const char *text = invocation_flag(call, flag);
    int64_t unix_ms;
    if (text == NULL)
        return 0;
    if (timestamp_parse(text, &unix_ms, err) < 0)
        return error_wrap(err, "--%s", flag);
    *stamp = timestamp_at(unix_ms);
    return 0;
}

static int choose(const struct invocation *call, struct strv *chosen, struct error *err) {
    AUTO_STRV struct strv all = {0};
    if (call->operands.len == 0)
        return log_folder_list(chosen, err);
    const char *id = log_folder_list(&all, err) < 0
                         ? NULL
                         : box_choose(&all, NULL, call->operands.items[0], err);
    if (id == NULL)
        return -1;
    strv_add(chosen, id);
    return 0;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO(view_free)
    struct view view = {.wants_json = invocation_flag(call, "json") != NULL,
                        .with_ids = call->operands.len == 0,
                        .only_denials = invocation_flag(call, "denials") != NULL};
    bool follows = invocation_flag(call, "follow") != NULL;
    bool verifies = invocation_flag(call, "verify") != NULL;
    bool suggests = invocation_flag(call, "suggest") != NULL;
    if (read_time(call, "since", &view.since, err) < 0 ||
        read_time(call, "until", &view.until, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    bool prints =
        follows || view.only_denials || view.since.text[0] != '\0' || view.until.text[0] != '\0';
    if (prints + verifies + suggests > 1)
        return invocation_misuse(call->verb, "--verify and --suggest each go only with --json");
    if (suggests && view.with_ids)
        return invocation_misuse(call->verb, "--suggest needs a box's ID");

    AUTO_STRV struct strv ids = {0};
    if (choose(call, &ids, err) < 0)
        return -1;
    if (ids.len == 0)
        say("no box has left a log yet");
    if (verifies) {
        log_folder_sort_by_start(&ids);
        return logs_verify(&ids, view.wants_json, err);
    }
    if (suggests)
        return logs_suggest(ids.items[0], view.wants_json, err);
    if (!view.with_ids)
        add_logs(&view, &ids);
    return print_logs(&view, follows, err);
}

const struct verb verb_logs = {
    .name = "logs",
    .operands = "[ID]",
    .offers = OFFER_IDS,
    .summary = "Print the audit log of one box, or of all",
    .details = "A TIME is an age such as 15m, 2h or 30d, or a date such as '2026-01-31 09:30'.",
    .max_operands = 1,
    .flags = {{"follow", NULL, "Keep printing; without an ID, also for boxes started later", 'f'},
              {"denials", NULL, "Only what was refused", 0},
              {"since", "TIME", "Only records from then on", 0},
              {"until", "TIME", "Only records up to then", 0},
              {"verify", NULL, "Check the hash chain, and print its head", 0},
              {"suggest", NULL, "Print the allow_hosts that the box asked for", 0},
              {"json", NULL, "Print one record a line, as stored", 0}},
    .run = run,
};
