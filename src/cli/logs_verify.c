#include "cli/logs.h"

#include <inttypes.h>

#include "audit/chain.h"
#include "audit/log_folder.h"
#include "audit/log_reader.h"
#include "cli/output.h"

static int follow_chain(struct chain *chain, struct error *err) {
    AUTO_FREE char *path = log_folder_path(chain->id, false, err);
    AUTO_LOG_READER struct log_reader reader = {.fd = -1};
    if (path == NULL || log_reader_open(&reader, path, 0, err) < 0)
        return -1;
    struct span line;
    int found;
    while ((found = log_reader_next(&reader, &line, err)) > 0)
        if (chain_add(chain, line, err) < 0)
            return -1;
    return found < 0 ? -1 : chain_end(chain, line, err);
}

/* How an intact log ends. */
struct ending {
    const char *name;   /* in JSON */
    const char *remark; /* for a person */
};

static const struct ending complete = {"complete", ""};
static const struct ending running = {"running", "; the box is still running"};
static const struct ending torn = {"torn", "; the last write was cut short, as a crash leaves it"};
static const struct ending unfinished = {
    "unfinished", "; there is no exit record, so mcp-box was killed or the end was removed"};

/* A log that was live when we began may have been read before its last records came. */
static const struct ending *ending_of(const struct chain *chain, bool was_live) {
    if (chain->has_exit)
        return &complete;
    return was_live ? &running : chain->is_torn ? &torn : &unfinished;
}

static int print_json(const struct chain *chain, const struct ending *ending, const char *problem,
                      struct error *err) {
    AUTO_JTREE cJSON *report = cJSON_CreateObject();
    AUTO_BUF struct buf text = {0};
    cJSON_AddStringToObject(report, "id", chain->id);
    cJSON_AddBoolToObject(report, "intact", problem == NULL);
    cJSON_AddNumberToObject(report, "records", (double)chain->records);
    if (problem == NULL) {
        cJSON_AddStringToObject(report, "head", chain->head.hex);
        cJSON_AddStringToObject(report, "ending", ending->name);
    } else {
        cJSON_AddNumberToObject(report, "line", (double)chain->records + 1);
        cJSON_AddStringToObject(report, "problem", problem);
    }
    return jtree_print(report, false, &text, err) < 0 ? -1 : output_json(buf_view(&text), err);
}

static void print_text(const struct chain *chain, const struct ending *ending,
                       const char *problem) {
    AUTO_BUF struct buf text = {0};
    if (problem != NULL)
        buf_printf(&text, "%s: BROKEN: %s\n", chain->id, problem);
    else
        buf_printf(&text, "%s: intact, %" PRIu64 " records, head %s%s\n", chain->id, chain->records,
                   chain->head.hex, ending->remark);
    output_text(buf_view(&text));
}

int logs_verify(const struct strv *ids, bool wants_json, struct error *err) {
    int status = 0;
    for (size_t i = 0; i < ids->len; i++) {
        struct chain chain = chain_begin(ids->items[i]);
        struct error failure;
        bool was_live = log_folder_is_live(chain.id);
        const char *problem = follow_chain(&chain, &failure) < 0 ? failure.text : NULL;
        if (problem != NULL)
            status = EXIT_FAILURE;
        if (!wants_json)
            print_text(&chain, ending_of(&chain, was_live), problem);
        else if (print_json(&chain, ending_of(&chain, was_live), problem, err) < 0)
            return -1;
    }
    return status;
}
