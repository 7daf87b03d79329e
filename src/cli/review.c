#include "cli/review.h"

#include "audit/log_folder.h"
#include "base/text.h"
#include "cli/box_choice.h"
#include "os/say.h"

#define LEFT_OUT_LINES_MAX 20

int review_selection(const struct invocation *call, struct selection *selection,
                     struct error *err) {
    const char *number = invocation_flag(call, "call");
    *selection = (struct selection){.all = invocation_flag(call, "all") != NULL};
    if (number != NULL && selection->all)
        return error_set(err, "--call and --all do not go together; keep one");
    if (number != NULL &&
        (!text_to_uint(span_of(number), INT64_MAX, &selection->call) || selection->call == 0))
        return error_set(err, "--call takes a call's number, from 1, and not '%s'", number);
    return 0;
}

/* Boxes without checkpoints count too, or a prefix meant for one would pick some other box. */
const char *review_id(const struct invocation *call, struct strv *ids, struct error *err) {
    AUTO_STRV struct strv recorded = {0};
    if (journal_list(&recorded, err) < 0)
        return NULL;
    if (log_folder_list(ids, err) < 0)
        return NULL;
    for (size_t i = 0; i < recorded.len; i++)
        if (!strv_has(ids, recorded.items[i]))
            strv_add(ids, recorded.items[i]);
    const char *id = box_choose(ids, NULL, call->operands.items[0], err);
    if (id == NULL || strv_has(&recorded, id))
        return id;
    error_format(err,
                 "%s has no checkpoints; they need --checkpoint and a writable --workspace, "
                 "and last until `prune` removes them",
                 id);
    return NULL;
}

void review_say(const struct history *history) {
    const struct changes *left_out = &history->left_out;
    for (size_t i = 0; i < history->notes.len; i++)
        say("%s", history->notes.items[i]);
    for (size_t i = 0; i < min_size(left_out->len, LEFT_OUT_LINES_MAX); i++) {
        AUTO_BUF struct buf path = {0};
        item_put_path(&path, "", left_out->items[i].path);
        say("not covered: %s (%s)", buf_str(&path), item_reason(left_out->items[i].after.kind));
    }
    if (left_out->len > LEFT_OUT_LINES_MAX)
        say("not covered: %zu more, which `mcp-box diff %s --json` lists",
            left_out->len - LEFT_OUT_LINES_MAX, history->journal.id);
}

cJSON *review_add_path(cJSON *array, const char *path) {
    AUTO_BUF struct buf quoted = {0};
    item_put_path(&quoted, "", path);
    cJSON *object = jtree_append_object(array);
    cJSON_AddStringToObject(object, "path", buf_str(&quoted));
    return object;
}

cJSON *review_document(const struct history *history) {
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "id", history->journal.id);
    cJSON_AddStringToObject(document, "workspace", history->journal.workspace);
    jtree_add_strings(document, "notes", &history->notes);
    cJSON *list = cJSON_AddArrayToObject(document, "not_covered");
    for (size_t i = 0; i < history->left_out.len; i++) {
        const struct change *change = &history->left_out.items[i];
        cJSON_AddStringToObject(review_add_path(list, change->path), "reason",
                                item_reason(change->after.kind));
    }
    return document;
}
