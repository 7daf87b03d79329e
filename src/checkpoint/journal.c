#include "checkpoint/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/jtree.h"
#include "os/timestamp.h"

#define FORMAT_VERSION 1
#define JOURNAL_MAX_BYTES (256 * MIB) /* about a million calls */
#define CLAIM_WAIT_MS 1000            /* journal_is_in_use holds the lock for an instant */
#define SUM_START ",\"sum\":\""
#define SUM_BYTES (sizeof SUM_START "01234567\"}" - 1)

static const char *const step_names[] = {
    [STEP_NONE] = "none",
    [STEP_IDLE] = "idle",
    [STEP_CALLS] = "calls",
    [STEP_SHUTDOWN] = "shutdown",
};

char *journal_path(const struct store *store, const char *id) {
    return text_format("%s/boxes/%s" JOURNAL_SUFFIX, store->path, id);
}

static int open_journal(const struct store *store, const char *id, int flags) {
    AUTO_FREE char *path = journal_path(store, id);
    return open(path, flags | O_CLOEXEC, 0600);
}

/* Ends a line with the CRC-32 of `start`, which is the rest of it. */
static void put_sum(struct buf *out, struct span start) {
    unsigned long sum = crc32(0, (const Bytef *)start.ptr, (uInt)start.len);
    buf_printf(out, SUM_START "%08lx\"}", sum);
}

/* A line with no sum is not wrong, as earlier releases wrote none. */
static bool has_wrong_sum(struct span line) {
    AUTO_BUF struct buf expected = {0};
    struct span start = span_head(line, line.len - min_size(line.len, SUM_BYTES));
    struct span end = span_skip(line, start.len);
    put_sum(&expected, start);
    return span_starts(end, SUM_START) && !span_equals(end, buf_view(&expected));
}

/* A line that was only partly written is taken back, so that the next one can be read. */
static int append(int fd, cJSON *record, struct error *err) {
    AUTO_BUF struct buf line = {0};
    struct stat status;
    cJSON_AddNumberToObject(record, "ms", (double)timestamp_now_ms());
    if (jtree_print(record, false, &line, err) < 0)
        return -1;
    buf_truncate(&line, line.len - strlen("}"));
    put_sum(&line, buf_view(&line));
    buf_add_char(&line, '\n');
    if (buf_check(&line, err) < 0)
        return -1;
    if (fstat(fd, &status) < 0)
        return error_errno(err, "cannot write to the store");
    if (status.st_nlink == 0 || (size_t)status.st_size + line.len > JOURNAL_MAX_BYTES)
        return error_set(err, "this box's list of checkpoints %s; restart the box",
                         status.st_nlink == 0 ? "has been deleted" : "is full");
    if (fd_write_all(fd, buf_view(&line), -1) == 0)
        return 0;
    error_format_errno(err, "cannot write to the store");
    return ftruncate(fd, status.st_size) < 0 ? error_wrap(err, "the journal is damaged") : -1;
}

int journal_create(const struct store *store, const char *id, const char *workspace,
                   const struct coverage *coverage, struct error *err) {
    AUTO_JTREE cJSON *head = cJSON_CreateObject();
    cJSON_AddNumberToObject(head, "version", FORMAT_VERSION);
    cJSON_AddStringToObject(head, "workspace", workspace);
    cJSON_AddTrueToObject(head, "takes_turns");
    jtree_add_strings(head, "exclude", &coverage->exclude);
    jtree_add_strings(head, "include", &coverage->include);
    cJSON_AddNumberToObject(head, "max_file", (double)coverage_max_file(coverage));
    cJSON_AddNumberToObject(head, "max_total", (double)coverage_max_total(coverage));
    int fd = open_journal(store, id, O_WRONLY | O_APPEND | O_CREAT | O_EXCL);
    if (fd < 0 || fd_lock(fd, LOCK_EX, CLAIM_WAIT_MS) < 0) {
        fd_close(&fd);
        return error_errno(err, "cannot create %s/boxes/%s" JOURNAL_SUFFIX, store->path, id);
    }
    if (append(fd, head, err) == 0)
        return fd;
    journal_remove(store, id);
    fd_close(&fd);
    return -1;
}

void journal_remove(const struct store *store, const char *id) {
    AUTO_FREE char *path = journal_path(store, id);
    (void)unlink(path);
}

int journal_mark(int fd, const struct mark *mark, struct error *err) {
    AUTO_JTREE cJSON *record = cJSON_CreateObject();
    char hex[OBJECT_HEX_BYTES];
    object_id_format(&mark->tree.id, hex);
    cJSON_AddStringToObject(record, "tree", hex);
    cJSON_AddNumberToObject(record, "mode", mark->tree.mode);
    cJSON_AddNumberToObject(record, "left_out", mark->tree.left_out);
    cJSON_AddStringToObject(record, "next", step_names[mark->next]);
    if (mark->call != 0)
        cJSON_AddNumberToObject(record, "call", (double)mark->call);
    if (mark->is_late)
        cJSON_AddTrueToObject(record, "late");
    if (mark->barriers != NULL) {
        jtree_add_strings(record, "read_only", &mark->barriers->read_only);
        jtree_add_strings(record, "writable", &mark->barriers->writable);
    }
    return append(fd, record, err);
}

int journal_join(int fd, uint64_t call, struct error *err) {
    AUTO_JTREE cJSON *record = cJSON_CreateObject();
    cJSON_AddNumberToObject(record, "call", (double)call);
    return append(fd, record, err);
}

static int damaged(struct journal *journal, const char *how, struct error *err) {
    journal->is_damaged = true;
    return error_set(err, "%s", how);
}

static int read_head(const cJSON *head, struct journal *journal, struct error *err) {
    int64_t version = jtree_number(head, "version");
    if (version > FORMAT_VERSION)
        return error_set(err, "a newer mcp-box wrote it; upgrade to read it");
    struct coverage *coverage = &journal->coverage;
    jtree_read_strings(jtree_get(head, "exclude"), &coverage->exclude);
    jtree_read_strings(jtree_get(head, "include"), &coverage->include);
    coverage->max_file_bytes = (uint64_t)jtree_number(head, "max_file");
    coverage->max_total_bytes = (uint64_t)jtree_number(head, "max_total");
    journal->takes_turns = jtree_flag(head, "takes_turns");
    journal->created_ms = jtree_number(head, "ms");
    journal->workspace = text_copy(span_of(jtree_text(head, "workspace")));
    if (version != FORMAT_VERSION || journal->workspace[0] != '/' ||
        coverage->max_file_bytes > COVERAGE_FILE_MAX_BYTES)
        return damaged(journal, "its first line, which names the workspace, is damaged", err);
    return 0;
}

static void read_barriers(const cJSON *record, struct journal *journal) {
    if (jtree_get(record, "read_only") == NULL)
        return;
    struct barriers *barriers = ARRAY_ADD(journal->barrier_sets, journal->barrier_set_count);
    jtree_read_strings(jtree_get(record, "read_only"), &barriers->read_only);
    jtree_read_strings(jtree_get(record, "writable"), &barriers->writable);
}

const struct barriers *journal_barriers(const struct journal *journal,
                                        const struct journal_step *step) {
    static const struct barriers none;
    return step->barriers > 0 ? &journal->barrier_sets[step->barriers - 1] : &none;
}

bool journal_step_has_changes(const struct journal_step *step) {
    return !step->is_open && (step->before.mode != step->after.mode ||
                              object_id_compare(&step->before.id, &step->after.id) != 0);
}

/* A damaged line may have begun a call, so the step in progress is taken to hold calls. */
static void pass_over_line(struct journal *journal, struct journal_step *last) {
    journal->damaged_lines++;
    if (last != NULL && last->is_open) {
        last->kind = STEP_CALLS;
        last->has_lost_lines = true;
    }
}

static void read_record(const cJSON *record, struct journal *journal) {
    struct journal_step *last = journal->len > 0 ? &journal->steps[journal->len - 1] : NULL;
    uint64_t call = (uint64_t)jtree_number(record, "call");
    if (jtree_get(record, "tree") == NULL && last != NULL && last->kind == STEP_CALLS && call > 0 &&
        call >= last->last_call) {
        last->first_call = last->first_call > 0 ? last->first_call : call;
        last->last_call = call;
        return;
    }
    struct journal_step next = {.first_call = call, .last_call = call, .is_open = true};
    next.began_ms = jtree_number(record, "ms");
    next.before = (struct item){.kind = ITEM_FOLDER,
                                .mode = (uint16_t)(jtree_number(record, "mode") & 07777),
                                .left_out = (uint32_t)jtree_number(record, "left_out")};
    while (next.kind < COUNT_OF(step_names) &&
           strcmp(step_names[next.kind], jtree_text(record, "next")) != 0)
        next.kind++;
    if (next.kind == COUNT_OF(step_names) || (last != NULL && !last->is_open) ||
        !object_id_parse(jtree_text(record, "tree"), &next.before.id)) {
        pass_over_line(journal, last);
        return;
    }
    read_barriers(record, journal);
    next.barriers = journal->barrier_set_count;
    if (last != NULL) {
        last->barriers = next.barriers;
        last->after = next.before;
        last->ended_ms = next.began_ms;
        last->is_open = false;
        last->is_late = jtree_flag(record, "late");
    }
    if (next.kind != STEP_NONE)
        *ARRAY_ADD(journal->steps, journal->len) = next;
}

int journal_parse(struct span text, struct journal *journal, struct error *err) {
    for (struct span line; span_find(text, '\n') != NULL && text_split(&text, '\n', &line);) {
        AUTO_JTREE cJSON *record =
            has_wrong_sum(line) ? NULL : cJSON_ParseWithLength(line.ptr, line.len);
        if (journal->workspace != NULL)
            read_record(record, journal);
        else if (read_head(record, journal, err) < 0)
            return -1;
    }
    if (journal->len > 0)
        return 0;
    return damaged(journal,
                   journal->damaged_lines > 0 ? "it is damaged" : "no checkpoint was taken", err);
}

int journal_load(const struct store *store, const char *id, struct journal *journal,
                 struct error *err) {
    AUTO_FREE char *path = journal_path(store, id);
    AUTO_BUF struct buf text = {0};
    journal->id = text_copy(span_of(id));
    if (file_read(path, JOURNAL_MAX_BYTES, &text, err) < 0)
        return -1;
    return journal_parse(buf_view(&text), journal, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

void journal_free(struct journal *journal) {
    free(journal->id);
    free(journal->workspace);
    free(journal->steps);
    for (size_t i = 0; i < journal->barrier_set_count; i++)
        barriers_free(&journal->barrier_sets[i]);
    free(journal->barrier_sets);
    coverage_free(&journal->coverage);
    *journal = (struct journal){0};
}

int journal_list(struct strv *ids, struct error *err) {
    AUTO_FREE char *folder = dirs_path(DIR_STATE, "checkpoints/boxes", err);
    AUTO_STRV struct strv names = {0};
    if (folder == NULL || dirs_list(folder, JOURNAL_SUFFIX, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++)
        strv_addf(ids, "%.*s", (int)(strlen(names.items[i]) - strlen(JOURNAL_SUFFIX)),
                  names.items[i]);
    return 0;
}

int64_t journal_created_ms(const char *id) {
    AUTO_FREE char *path = dirs_path(DIR_STATE, "checkpoints", NULL);
    AUTO_JOURNAL struct journal journal = {0};
    if (path != NULL)
        (void)journal_load(&(struct store){.path = path}, id, &journal, NULL);
    return journal.created_ms;
}

bool journal_is_in_use(const struct store *store, const char *id) {
    AUTO_FD int fd = open_journal(store, id, O_RDONLY);
    return fd >= 0 && fd_lock(fd, LOCK_SH, 0) < 0;
}

int journal_claim(const struct store *store, const char *id, struct error *err) {
    int fd = open_journal(store, id, O_RDWR);
    if (fd >= 0 && fd_lock(fd, LOCK_EX, CLAIM_WAIT_MS) == 0)
        return fd;
    fd_close(&fd);
    if (errno != EWOULDBLOCK)
        return error_errno(err, "cannot open the checkpoints of %s", id);
    return error_set(err, "%s is still running, or being undone; `mcp-box stop %s` ends it", id,
                     id);
}
