/* Looks at the model's workspace, and judges what an undo did to it. */
#include "unit/checkpoint/model.h"

#include <dirent.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

static const struct entry *find(const struct snapshot *snapshot, const char *path) {
    for (size_t i = 0; i < snapshot->len; i++)
        if (strcmp(snapshot->entries[i].path, path) == 0)
            return &snapshot->entries[i];
    return NULL;
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* One that was moved aside is "app.db.undo-3f9a1c". */
static bool belongs_to_database(const char *path) {
    return strstr(name_of(path), ".db") != NULL;
}

static bool is_main_file(const char *path) {
    return belongs_to_database(path) && !text_ends(path, "-wal") && !text_ends(path, "-shm") &&
           !text_ends(path, "-journal");
}

static void add_folder(struct snapshot *snapshot, const char *folder);

static void add_path(struct snapshot *snapshot, const char *path) {
    AUTO_BUF struct buf bytes = {0};
    struct error err;
    struct stat status;
    if (snapshot->len == MODEL_ENTRIES_MAX || lstat(path, &status) < 0)
        model_fail("cannot look at %s", path);
    struct entry *entry = &snapshot->entries[snapshot->len++];
    *entry = (struct entry){0};
    snprintf(entry->path, sizeof entry->path, "%s", path + strlen("./"));
    if (S_ISDIR(status.st_mode)) {
        add_folder(snapshot, path);
        return;
    }
    if (file_read(path, 64 * MIB, &bytes, &err) < 0)
        model_fail("%s", err.text);
    entry->contents = sha256_of(buf_view(&bytes));
    entry->bytes = bytes.len;
    entry->is_database = is_main_file(path);
    if (entry->is_database && !program_inspect(path, model.scratch, &entry->rows))
        model_fail("%s fails integrity_check", entry->path);
}

static void add_folder(struct snapshot *snapshot, const char *folder) {
    struct dirent **names = NULL;
    int count = scandir(folder, &names, NULL, alphasort);
    if (count < 0)
        model_fail("cannot list %s", folder);
    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;
        AUTO_FREE char *path = text_format("%s/%s", folder, name);
        bool is_draft = span_starts(span_of(name), ".mcp-box-"); /* of an undo that was killed */
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !is_draft)
            add_path(snapshot, path);
        free(names[i]);
    }
    free(names);
}

void snapshot_take(struct snapshot *snapshot) {
    snapshot->len = 0;
    add_folder(snapshot, ".");
}

static bool is_large(const struct entry *entry) {
    return model.has_size_limit && entry != NULL && entry->bytes > MODEL_LIMIT_BYTES;
}

bool snapshot_has_large_file(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++)
        if (is_large(&snapshot->entries[i]) && !text_ends(snapshot->entries[i].path, "-shm"))
            return true;
    return false;
}

static bool is_noted(uint64_t rows) {
    for (size_t i = 0; i < model.state_count; i++)
        if (model.states[i] == rows)
            return true;
    return false;
}

void snapshot_note_states(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++) {
        const struct entry *entry = &snapshot->entries[i];
        if (entry->is_database && !is_noted(entry->rows))
            model.states[model.state_count++] = entry->rows;
    }
}

void rule_databases_are_in_noted_states(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++) {
        const struct entry *entry = &snapshot->entries[i];
        if (entry->is_database && !is_noted(entry->rows))
            model_fail("%s has rows that it never had at a checkpoint", entry->path);
    }
}

/* A WAL's index is over the size limit, so it stays where it is, and with it a folder that an undo
 * has moved aside. */
static bool is_kept_by_an_index(const struct entry *folder, const struct snapshot *snapshot) {
    if (strstr(folder->path, ".undo-") == NULL)
        return false;
    for (size_t i = 0; i < snapshot->len; i++)
        if (span_starts(span_of(snapshot->entries[i].path), folder->path) &&
            text_ends(snapshot->entries[i].path, "-shm"))
            return folder->contents.hex[0] == '\0';
    return false;
}

/* A WAL's index holds no data, and may be left as it is. */
static void require_in(const struct snapshot *snapshot, const struct snapshot *wanted,
                       const char *prefix) {
    for (size_t i = 0; i < wanted->len; i++) {
        const struct entry *entry = &wanted->entries[i];
        const struct entry *found = find(snapshot, entry->path);
        if (!span_starts(span_of(entry->path), prefix) || text_ends(entry->path, "-shm") ||
            is_kept_by_an_index(entry, wanted))
            continue;
        if (found == NULL || strcmp(found->contents.hex, entry->contents.hex) != 0)
            model_fail("%s should be as it was, and is not", entry->path);
    }
}

void rule_same(const struct snapshot *before, const struct snapshot *after) {
    require_in(after, before, "");
    require_in(before, after, "");
}

void rule_read_only_is_same(const struct snapshot *before, const struct snapshot *after) {
    require_in(after, before, MODEL_READ_ONLY);
    require_in(before, after, MODEL_READ_ONLY);
}

static void require_text(const struct entry *entry, const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->len; i++)
        if (strcmp(snapshot->entries[i].contents.hex, entry->contents.hex) == 0)
            return;
    model_fail("what %s held is lost", entry->path);
}

static uint64_t all_rows(const struct snapshot *snapshot) {
    uint64_t rows = 0;
    for (size_t i = 0; i < snapshot->len; i++)
        rows |= snapshot->entries[i].rows;
    return rows;
}

void rule_rows_are_kept(uint64_t rows, const struct snapshot *snapshot) {
    uint64_t lost = rows & ~all_rows(snapshot);
    if (lost != 0)
        model_fail("row %d is lost", __builtin_ctzll(lost));
}

void rule_users_data_is_kept(const struct snapshot *before, const struct snapshot *after) {
    for (size_t i = 0; i < before->len; i++)
        if (strv_has(&model.users_texts, before->entries[i].contents.hex))
            require_text(&before->entries[i], after);
    rule_rows_are_kept(all_rows(before) & model.users_rows, after);
}

void rule_all_data_is_kept(const struct snapshot *before, const struct snapshot *after) {
    for (size_t i = 0; i < before->len; i++) {
        const struct entry *entry = &before->entries[i];
        bool user_deleted_it = model.has_made_room && strcmp(entry->path, MODEL_FILLER) == 0;
        if (entry->bytes > 0 && !belongs_to_database(entry->path) && !user_deleted_it)
            require_text(entry, after);
    }
    rule_rows_are_kept(all_rows(before), after);
}

static bool is_covered(const struct snapshot *snapshot, const struct entry *entry) {
    AUTO_FREE char *wal = text_format("%s-wal", entry->path);
    AUTO_FREE char *journal = text_format("%s-journal", entry->path);
    return !is_large(entry) && !is_large(find(snapshot, wal)) && !is_large(find(snapshot, journal));
}

void rule_box_is_undone(const struct snapshot *start, const struct snapshot *after) {
    for (size_t i = 0; i < start->len; i++) {
        const struct entry *entry = &start->entries[i];
        const struct entry *found = find(after, entry->path);
        if (entry->bytes == 0 || !is_covered(start, entry) ||
            strv_has(&model.users_paths, entry->path) ||
            span_starts(span_of(entry->path), MODEL_READ_ONLY) ||
            (belongs_to_database(entry->path) && !entry->is_database))
            continue;
        if (found == NULL || found->rows != entry->rows ||
            strcmp(found->contents.hex, entry->contents.hex) != 0)
            model_fail("%s was not put back", entry->path);
    }
}
