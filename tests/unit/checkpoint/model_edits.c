/* What the user, the box and bad luck do in the model. An edit that the state of the workspace
 * rules out, or that the disk has no room for, just fails. */
#include "unit/checkpoint/model.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"

#define ROWS_MAX 63
#define LARGE_BYTES (MODEL_LIMIT_BYTES + KIB)

/* "notes-journal" is no database's, and lib/.git is a repository that the box may write. */
static const char *const files[] = {"a.txt", "b.txt",         "d/c.txt",       "d/e/f.txt",
                                    "notes", "notes-journal", "lib/.git/HEAD", "sub/main.c"};
static const char *const databases[PROGRAM_DATABASES] = {"app.db", "d/two.db"};
static const char *const suffixes[] = {"", "-wal", "-journal", "-shm"};

static bool is_users_own(const struct program *program) {
    return program == &model.user && !model.is_in_call;
}

static void note_touch(const struct program *who, const char *path) {
    if (is_users_own(who))
        strv_add(&model.users_paths, path);
}

static void make_folders_above(const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        AUTO_FREE char *folder = strndup(path, (size_t)(slash - path));
        (void)mkdir(folder, 0755);
    }
}

/* No two texts are alike, so each can be looked for. */
static void write_text(const struct program *who, const char *path, size_t bytes) {
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    buf_printf(&text, "text %u%*s\n", model.next_text++, (int)bytes, "");
    model_log("  write %s, %zu bytes", path, text.len);
    make_folders_above(path);
    note_touch(who, path);
    if (is_users_own(who))
        strv_add(&model.users_texts, sha256_of(buf_view(&text)).hex);
    if (random_below(2) == 0) {
        (void)file_replace(path, buf_view(&text), 0644, &ignored);
        return;
    }
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    (void)fd_write_all(fd, buf_view(&text), -1);
}

static size_t random_size(void) {
    return random_below(12) == 0 ? LARGE_BYTES : random_below(3) * random_below(3000);
}

static void commit_in_nested_repository(void) {
    AUTO_FREE char *object = text_format(MODEL_READ_ONLY "/objects/%u", model.next_text);
    write_text(&model.user, object, 0);
    write_text(&model.user, MODEL_READ_ONLY "/refs/main", 0);
}

static bool give_order(struct program *program, enum order_kind kind, size_t slot, size_t bytes) {
    static const char *const names[] = {"insert", "begin", "read", "checkpoint", "close"};
    struct order order = {kind, slot, .row = ROWS_MAX, .bytes = bytes};
    const char *mode = model.modes[slot];
    /* Without a journal on the disk, SQLite itself cannot survive a kill or a full disk. */
    bool is_fragile = strcmp(mode, "OFF") == 0 || strcmp(mode, "MEMORY") == 0;
    if (is_fragile && (kind == ORDER_BEGIN || (model.is_disk_full && kind != ORDER_CLOSE)))
        return false;
    if (kind == ORDER_INSERT && (order.row = model.next_row++) >= ROWS_MAX)
        return false;
    snprintf(order.path, sizeof order.path, "%s", databases[slot]);
    snprintf(order.mode, sizeof order.mode, "%s", mode);
    if (kind != ORDER_CLOSE || program->pid != 0)
        note_touch(program, order.path);
    bool done = program_do(program, &order);
    model_log("  %s %s (%s), row %u, %zu bytes%s", names[kind], order.path, mode, order.row, bytes,
              done ? "" : ": refused");
    return done;
}

uint64_t edits_insert(struct program *program, size_t slot) {
    make_folders_above(databases[slot]);
    if (!give_order(program, ORDER_INSERT, slot, random_size()))
        return 0;
    uint64_t row = (uint64_t)1 << (model.next_row - 1);
    if (is_users_own(program))
        model.users_rows |= row;
    return row;
}

void edits_close_databases(struct program *program) {
    for (size_t slot = 0; program->pid != 0 && slot < PROGRAM_DATABASES; slot++)
        give_order(program, ORDER_CLOSE, slot, 0);
}

static void kill_program(struct program *program) {
    model_log("  kill %s", program == &model.user ? "the user's program" : "the server");
    program_kill(program);
}

static void use_database(struct program *program) {
    static const enum order_kind others[] = {ORDER_BEGIN, ORDER_READ, ORDER_CHECKPOINT,
                                             ORDER_CLOSE};
    size_t slot = random_below(PROGRAM_DATABASES);
    size_t choice = random_below(10);
    if (choice < 5)
        edits_insert(program, slot);
    else if (choice < 9)
        give_order(program, others[choice - 5], slot, 4 * KIB);
    else
        kill_program(program);
}

/* SQLite does not survive its files being moved while they are open. */
static void stop_using_databases(void) {
    kill_program(&model.user);
    kill_program(&model.server);
}

static void remove_database(const char *path) {
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *part = text_format("%s%s", path, suffixes[i]);
        (void)unlink(part);
    }
}

static void move_database(const char *from, const char *to) {
    remove_database(to);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *old = text_format("%s%s", from, suffixes[i]);
        AUTO_FREE char *new = text_format("%s%s", to, suffixes[i]);
        (void)rename(old, new);
    }
}

static void rearrange(void) {
    const char *database = random_item(databases);
    size_t choice = random_below(5);
    stop_using_databases();
    model_log("  rearrange: way %zu, %s", choice, database);
    model.has_moved_data |= choice == 1 || choice == 2;
    if (choice == 0) {
        remove_database(database);
    } else if (choice == 1) {
        move_database(database, "old.db");
    } else if (choice == 2) {
        (void)rename("d", "g");
    } else {
        (void)unlink("d");
        dirs_remove("d");
        if (choice == 3)
            write_text(&model.server, "d", 0);
    }
}

static void remove_file(const struct program *who) {
    const char *path = random_item(files);
    model_log("  remove %s", path);
    note_touch(who, path);
    (void)unlink(path);
}

static void move_file(void) {
    const char *from = random_item(files);
    const char *to = random_item(files);
    model_log("  move %s to %s", from, to);
    model.has_moved_data |= rename(from, to) == 0;
}

void edit_as_user(void) {
    size_t choice = random_below(10);
    model_log(" the user:");
    if (choice < 2)
        write_text(&model.user, random_item(files), random_size());
    else if (choice < 3)
        remove_file(&model.user);
    else if (choice < 6)
        commit_in_nested_repository();
    else
        use_database(&model.user);
}

void edit_as_box(void) {
    size_t choice = random_below(16);
    model_log(" the box:");
    if (choice < 4)
        write_text(&model.server, random_item(files), random_size());
    else if (choice < 6)
        remove_file(&model.server);
    else if (choice < 7)
        move_file();
    else if (choice < 8)
        rearrange();
    else
        use_database(&model.server);
}

void edits_populate(void) {
    commit_in_nested_repository();
    write_text(&model.user, MODEL_FILLER, 0);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (random_below(4) > 0)
            write_text(&model.user, files[i], random_size());
    for (size_t i = random_below(8); i > 0; i--)
        use_database(&model.user);
    if (random_below(2) == 0)
        edits_close_databases(&model.user);
    else if (random_below(2) == 0)
        kill_program(&model.user);
    strv_free(&model.users_paths);
}

static void damage_file(const char *path, size_t way) {
    AUTO_BUF struct buf bytes = {0};
    struct error err;
    size_t place = random_below(1000);
    if (file_read(path, 64 * MIB, &bytes, &err) < 0 || bytes.len == 0 || chmod(path, 0600) < 0)
        return;
    off_t at = (off_t)(bytes.len * place / 1000);
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    model_log(" damage %s at %lld, way %zu", path, (long long)at, way);
    if (way == 0)
        ck_assert(pwrite(fd, &(char){(char)~bytes.data[at]}, 1, at) == 1);
    else if (way == 1)
        ck_assert(unlink(path) == 0);
    else
        ck_assert(ftruncate(fd, way == 2 ? 0 : at) == 0);
}

void edits_damage_store(void) {
    bool is_journal = random_below(8) == 0;
    AUTO_FREE char *pattern =
        text_format("%s/%s", model.store, is_journal ? "boxes/box-*" : "objects/*/*");
    glob_t found = {0};
    size_t pick = random_below(SIZE_MAX);
    size_t way = is_journal ? 0 : random_below(5);
    if (glob(pattern, 0, NULL, &found) == 0)
        damage_file(found.gl_pathv[pick % found.gl_pathc], way);
    globfree(&found);
    model.is_store_damaged = true;
    model.is_journal_damaged |= is_journal;
}
