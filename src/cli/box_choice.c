#include "cli/box_choice.h"

#include "audit/log_folder.h"
#include "base/text.h"
#include "checkpoint/journal.h"
#include "cli/boxes.h"
#include "os/timestamp.h"
#include "spec/label.h"

typedef bool box_test(const char *id, const cJSON *start, const char *word);

/* An undo has an ID, and no log. */
static bool is_a_box(const char *id, const cJSON *start, const char *word) {
    (void)word;
    return start != NULL || !span_is(log_folder_label(id), "undo");
}

static bool has_label(const char *id, const cJSON *start, const char *word) {
    (void)start;
    return span_is(log_folder_label(id), word);
}

static bool is_of_server(const char *id, const cJSON *start, const char *word) {
    (void)id;
    const cJSON *spec = jtree_get(start, "spec");
    return spec != NULL && (strcmp(jtree_text(spec, "name"), word) == 0 ||
                            strcmp(jtree_text(spec, "from"), word) == 0);
}

/* A time that sorts as text, for the caller to free. It is "" if nothing says when. */
static char *start_time(const char *id, const cJSON *start, const struct box_list *listed) {
    const struct listed_box *box = listed != NULL ? box_list_find(listed, id) : NULL;
    if (start != NULL || box != NULL)
        return text_copy(span_of(start != NULL ? jtree_text(start, "time") : box->started));
    int64_t created_ms = journal_created_ms(id);
    return text_format("%s", created_ms > 0 ? timestamp_at(created_ms).text : "");
}

static const char *newest(const struct strv *ids, const struct box_list *listed, box_test *fits,
                          const char *word) {
    AUTO_BUF struct buf latest = {0};
    const char *found = NULL;
    for (size_t i = 0; i < ids->len; i++) {
        const char *id = ids->items[i];
        if (fits == has_label && !has_label(id, NULL, word))
            continue; /* without reading its log */
        AUTO_JTREE cJSON *start = boxes_record(id, log_folder_read_start);
        if (!fits(id, start, word))
            continue;
        AUTO_FREE char *time = start_time(id, start, listed);
        if (strcmp(time, buf_str(&latest)) < 0)
            continue;
        found = id;
        buf_truncate(&latest, 0);
        buf_add_str(&latest, time);
    }
    return found;
}

const char *box_choose(const struct strv *ids, const struct box_list *listed, const char *word,
                       struct error *err) {
    if (strv_has(ids, word))
        return log_folder_match(ids, word, err);
    bool is_last = strcmp(word, LABEL_LAST) == 0;
    const char *id = newest(ids, listed, is_last ? is_a_box : has_label, word);
    if (id == NULL && is_last) {
        error_format(err, "no box has run yet, so none is the last");
        return NULL;
    }
    if (id == NULL)
        id = log_folder_match(ids, word, err);
    return id != NULL ? id : newest(ids, listed, is_of_server, word);
}
