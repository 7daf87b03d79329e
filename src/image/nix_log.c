#include "image/nix_log.h"

#include "base/json.h"
#include "base/text.h"

#define CAUSE_MAX_BYTES 600

static bool take_answer(struct nix_log *log, struct span line) {
    if (span_starts(line, "/")) {
        if (log->paths.len < NIX_LOG_MAX_PATHS)
            strv_add_span(&log->paths, line);
        else
            log->has_too_many_paths = true;
        return true;
    }
    struct span value;
    bool is_container = span_starts(line, "[") || span_starts(line, "{");
    if (!is_container || json_parse(line, &value, NULL) < 0)
        return false;
    buf_clear(&log->json);
    buf_add_span(&log->json, value);
    return true;
}

static void add_to_cause(struct nix_log *log, const char *separator, struct span text) {
    buf_add_str(&log->cause, separator);
    buf_add_span(&log->cause, span_head(text, CAUSE_MAX_BYTES));
    if (log->cause.len > CAUSE_MAX_BYTES)
        buf_truncate(&log->cause, CAUSE_MAX_BYTES);
}

/* Newer releases say only "Cannot build ..." at first, and give the reason on the next lines. */
static void take_error(struct nix_log *log, struct span line) {
    if (span_starts(line, "error:")) {
        struct span cause = text_trim(span_skip(line, strlen("error:")));
        log->saw_hash_mismatch |= span_contains(line, "hash mismatch");
        log->cause_may_go_on = log->cause.len == 0 && cause.len > 0;
        if (log->cause_may_go_on)
            add_to_cause(log, "", cause);
        return;
    }
    log->cause_may_go_on &= span_starts(line, "Reason:") || span_starts(line, "Required system:");
    if (log->cause_may_go_on)
        add_to_cause(log, span_starts(line, "Reason:") ? " " : "; ", line);
}

/* 12 for "these 12 paths will be fetched", 1 for "this derivation will be built", else 0. */
static uint64_t steps_announced(struct span line) {
    if (!span_contains(line, " will be built") && !span_contains(line, " will be fetched"))
        return 0;
    if (span_starts(line, "this "))
        return 1;
    struct span rest = span_skip(line, strlen("these "));
    struct span number;
    uint64_t count;
    bool has_count = span_starts(line, "these ") && text_split(&rest, ' ', &number) &&
                     text_to_uint(number, UINT32_MAX, &count);
    return has_count ? count : 0;
}

enum nix_line nix_log_take(struct nix_log *log, struct span line) {
    if (take_answer(log, line))
        return NIX_LINE_ANSWER;
    take_error(log, text_trim(line));
    uint64_t announced = steps_announced(line);
    if (announced > 0) {
        log->steps_planned += announced;
        return NIX_LINE_PLAN;
    }
    bool begins_step = span_starts(line, "building '") || span_starts(line, "copying path '");
    if (!begins_step || log->steps_begun == log->steps_planned)
        return NIX_LINE_OTHER;
    log->steps_begun++;
    return NIX_LINE_STEP;
}

void nix_log_free(struct nix_log *log) {
    buf_free(&log->json);
    strv_free(&log->paths);
    buf_free(&log->cause);
}
