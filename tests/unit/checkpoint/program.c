#include "unit/checkpoint/program.h"

#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "unit/unit.h"

#define DESCRIPTORS_MAX 256

PRINTF_LIKE(2, 3)
static bool run(sqlite3 *db, const char *format, ...) {
    AUTO_BUF struct buf sql = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&sql, format, args);
    va_end(args);
    return sqlite3_exec(db, buf_str(&sql), NULL, NULL, NULL) == SQLITE_OK;
}

/* Small pages and a small cache, so that a few rows exercise what many would. */
static bool connect_to(const struct order *order, sqlite3 **db) {
    if (sqlite3_open(order->path, db) == SQLITE_OK &&
        run(*db,
            "PRAGMA page_size=512; PRAGMA synchronous=OFF; PRAGMA journal_mode=%s;"
            "PRAGMA cache_size=4; PRAGMA wal_autocheckpoint=40; PRAGMA temp_store=MEMORY",
            order->mode))
        return true;
    sqlite3_close(*db);
    *db = NULL;
    return false;
}

static bool write_row(sqlite3 *db, const struct order *order) {
    return run(db,
               "BEGIN; CREATE TABLE IF NOT EXISTS t(id INTEGER PRIMARY KEY, tag, body);"
               "CREATE INDEX IF NOT EXISTS by_tag ON t(tag);"
               "UPDATE t SET tag = hex(randomblob(40)) WHERE id %% 3 = %u AND length(body) < 9000;"
               "INSERT OR REPLACE INTO t VALUES(%u, hex(randomblob(40)), zeroblob(%zu))",
               order->row % 3, order->row, order->bytes);
}

static bool obey(const struct order *order, sqlite3 **db) {
    if (order->kind == ORDER_CLOSE) {
        sqlite3_close(*db);
        *db = NULL;
        return true;
    }
    if (*db == NULL && !connect_to(order, db))
        return false;
    (void)run(*db, "ROLLBACK");
    if (order->kind == ORDER_READ)
        return run(*db, "SELECT count(*) FROM t");
    if (order->kind == ORDER_CHECKPOINT)
        return run(*db, "PRAGMA wal_checkpoint");
    if (write_row(*db, order) && (order->kind == ORDER_BEGIN || run(*db, "COMMIT")))
        return true;
    (void)run(*db, "ROLLBACK");
    return false;
}

static void serve(int socket) {
    sqlite3 *databases[PROGRAM_DATABASES] = {0};
    struct order order;
    /* One of them would keep a box's journal locked. */
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS_MAX; fd++)
        if (fd != socket)
            close(fd);
    while (recv(socket, &order, sizeof order, MSG_WAITALL) == sizeof order) {
        bool done = obey(&order, &databases[order.slot]);
        if (write(socket, &done, sizeof done) < 0)
            break;
    }
    _exit(0);
}

static void start(struct program *program) {
    int ends[2];
    ck_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (program->pid = fork()) >= 0);
    if (program->pid == 0)
        serve(ends[1]);
    close(ends[1]);
    program->socket = ends[0];
}

bool program_do(struct program *program, const struct order *order) {
    bool done = false;
    if (program->pid == 0 && order->kind == ORDER_CLOSE)
        return true;
    if (program->pid == 0)
        start(program);
    if (write(program->socket, order, sizeof *order) < 0 ||
        read(program->socket, &done, sizeof done) != sizeof done)
        ck_abort_msg("the program that uses SQLite has died");
    return done;
}

void program_kill(struct program *program) {
    if (program->pid == 0)
        return;
    ck_assert(kill(program->pid, SIGKILL) == 0 && waitpid(program->pid, NULL, 0) > 0);
    close(program->socket);
    *program = (struct program){0};
}

static void copy_part(const char *path, const char *copy, const char *suffix) {
    AUTO_FREE char *from = text_format("%s%s", path, suffix);
    AUTO_FREE char *to = text_format("%s%s", copy, suffix);
    AUTO_BUF struct buf bytes = {0};
    struct error err;
    (void)unlink(to);
    int result = file_read(from, 64 * MIB, &bytes, &err);
    if (result == 0)
        result = file_replace(to, buf_view(&bytes), 0600, &err);
    if (result < 0 && errno != ENOENT)
        ck_abort_msg("%s", err.text);
}

static int on_verdict(void *is_sound, int count, char **values, char **names) {
    (void)count, (void)names;
    *(bool *)is_sound = strcmp(values[0], "ok") == 0;
    return 0;
}

static int on_row(void *rows, int count, char **values, char **names) {
    (void)count, (void)names;
    *(uint64_t *)rows |= (uint64_t)1 << strtoul(values[0], NULL, 10) % 64;
    return 0;
}

bool program_inspect(const char *path, const char *scratch, uint64_t *rows) {
    AUTO_FREE char *copy = text_format("%s/copy.db", scratch);
    copy_part(path, copy, "");
    copy_part(path, copy, "-wal");
    copy_part(path, copy, "-journal");
    sqlite3 *db = NULL;
    bool is_sound = false;
    *rows = 0;
    bool ran = sqlite3_open(copy, &db) == SQLITE_OK && run(db, "PRAGMA synchronous=OFF") &&
               sqlite3_exec(db, "PRAGMA integrity_check", on_verdict, &is_sound, NULL) == SQLITE_OK;
    (void)sqlite3_exec(db, "SELECT id FROM t", on_row, rows, NULL);
    sqlite3_close(db);
    return ran && is_sound;
}
