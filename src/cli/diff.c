#include "cli/review.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "checkpoint/compare.h"
#include "checkpoint/patch.h"
#include "cli/output.h"
#include "os/say.h"

#define STAT_NAME_MAX_COLUMNS 50
#define STAT_BAR_MAX_COLUMNS 20

/* A folder that came or went with its files needs no line of its own. */
static bool goes_without_saying(const struct changes *changes, size_t index) {
    const struct change *change = &changes->items[index];
    const char *next = index + 1 < changes->len ? change[1].path : "";
    size_t len = strlen(change->path);
    return (change->before.kind == ITEM_ABSENT || change->after.kind == ITEM_ABSENT) &&
           (change->before.kind == ITEM_FOLDER || change->after.kind == ITEM_FOLDER) &&
           strncmp(next, change->path, len) == 0 && next[len] == '/';
}

/* A pipe often ends at a terminal, so only a file gets escapes as they are. */
static int print_patch(const struct history *history, struct error *err) {
    struct stat output;
    struct patch_style style = {.colour = say_may_decorate(STDOUT_FILENO),
                                .exact =
                                    fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode)};
    for (size_t i = 0; i < history->changes.len && !ferror(stdout); i++) {
        AUTO_BUF struct buf text = {0};
        struct patch_counts counts;
        if (goes_without_saying(&history->changes, i))
            continue;
        if (patch_write(history->store, &history->changes.items[i], style, &text, &counts, err) < 0)
            return -1;
        fwrite(buf_str(&text), 1, text.len, stdout);
    }
    return 0;
}

static const char *type_of(const struct change *change) {
    const struct item *item = change->after.kind != ITEM_ABSENT ? &change->after : &change->before;
    if (item_is_left_out(&change->before) || item_is_left_out(&change->after))
        return "not covered";
    return item->kind == ITEM_FOLDER ? "folder" : item->kind == ITEM_LINK ? "symlink" : "file";
}

static void print_bar(const char *marks, size_t count, size_t total, const char *colour) {
    if (total > STAT_BAR_MAX_COLUMNS)
        count = (count * (STAT_BAR_MAX_COLUMNS - 1) + total - 1) / total;
    if (count > 0 && say_may_decorate(STDOUT_FILENO))
        printf("\x1b[%sm%.*s\x1b[0m", colour, (int)count, marks);
    else
        printf("%.*s", (int)count, marks);
}

static void print_stat_line(const struct change *change, const struct patch_counts *counts,
                            int width) {
    AUTO_BUF struct buf name = {0};
    item_put_path(&name, "", change->path);
    printf(" %-*s | %-7s ", width, buf_str(&name), compare_verb(&change->before, &change->after));
    size_t total = counts->insertions + counts->deletions;
    if (counts->is_damaged || counts->is_binary || strcmp(type_of(change), "file") != 0) {
        puts(counts->is_damaged  ? "damaged in the store"
             : counts->is_binary ? "binary"
                                 : type_of(change));
        return;
    }
    printf("%zu%s", total, total > 0 ? " " : "");
    print_bar("++++++++++++++++++++", counts->insertions, total, "32");
    print_bar("--------------------", counts->deletions, total, "31");
    putchar('\n');
}

static int print_stat(const struct history *history, struct error *err) {
    const struct changes *changes = &history->changes;
    struct patch_counts sum = {0};
    size_t width = 0;
    size_t paths = 0;
    for (size_t i = 0; i < changes->len; i++)
        if (strlen(changes->items[i].path) > width)
            width = min_size(strlen(changes->items[i].path), STAT_NAME_MAX_COLUMNS);
    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &changes->items[i];
        struct patch_counts counts;
        if (goes_without_saying(changes, i))
            continue;
        if (patch_write(history->store, change, (struct patch_style){0}, NULL, &counts, err) < 0)
            return -1;
        print_stat_line(change, &counts, (int)width);
        paths += i == 0 || strcmp(change->path, change[-1].path) != 0;
        sum.insertions += counts.insertions;
        sum.deletions += counts.deletions;
    }
    if (paths > 0)
        printf(" %zu path%s changed, %zu insertion%s(+), %zu deletion%s(-)\n", paths,
               paths == 1 ? "" : "s", sum.insertions, sum.insertions == 1 ? "" : "s", sum.deletions,
               sum.deletions == 1 ? "" : "s");
    return 0;
}

static int print_json(const struct history *history, struct error *err) {
    AUTO_JTREE cJSON *document = review_document(history);
    cJSON *list = cJSON_AddArrayToObject(document, "changes");
    for (size_t i = 0; i < history->changes.len; i++) {
        const struct change *change = &history->changes.items[i];
        struct patch_counts counts;
        if (patch_write(history->store, change, (struct patch_style){0}, NULL, &counts, err) < 0)
            return -1;
        cJSON *object = review_add_path(list, change->path);
        cJSON_AddStringToObject(object, "change", compare_verb(&change->before, &change->after));
        cJSON_AddStringToObject(object, "type", type_of(change));
        cJSON_AddBoolToObject(object, "binary", counts.is_binary);
        if (counts.is_damaged)
            cJSON_AddTrueToObject(object, "damaged");
        cJSON_AddNumberToObject(object, "insertions", (double)counts.insertions);
        cJSON_AddNumberToObject(object, "deletions", (double)counts.deletions);
    }
    return output_jtree(document, err);
}

static int check_whole(const struct history *history, struct error *err) {
    if (!history->store->has_met_damage)
        return 0;
    return error_set(err,
                     "the store in %s is damaged, so this may not be all; a damaged copy is mended "
                     "when a checkpoint sees the same contents again",
                     history->store->path);
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_HISTORY struct history history = {0};
    struct selection selection;
    if (review_selection(call, &selection, err) < 0)
        return invocation_misuse(call->verb, "%s", err->text);
    AUTO_STRV struct strv ids = {0};
    const char *id = review_id(call, &ids, err);
    if (id == NULL || history_open(&history, id, err) < 0)
        return -1;
    if (history_select(&history, selection, err) < 0)
        return -1;
    store_unlock(history.store); /* a pager must not hold up `prune` */
    changes_merge(&history.changes);
    if (invocation_flag(call, "json") != NULL)
        return print_json(&history, err) < 0 ? -1 : check_whole(&history, err);
    if ((invocation_flag(call, "stat") != NULL ? print_stat : print_patch)(&history, err) < 0)
        return -1;
    fflush(stdout);
    if (history.changes.len == 0 && history.damaged.len == 0)
        say("no changes");
    review_say(&history);
    return check_whole(&history, err);
}

const struct verb verb_diff = {
    .name = "diff",
    .operands = "ID",
    .offers = OFFER_IDS,
    .summary = "Show what a box changed in its workspace",
    .details = "The box must have run with --checkpoint. What is not covered is listed on stderr.",
    .min_operands = 1,
    .max_operands = 1,
    .flags = {FLAG_CALL, FLAG_ALL_STEPS, {"stat", NULL, "One line for each path", 0}, FLAG_JSON},
    .run = run,
};
