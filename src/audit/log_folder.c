#include "audit/log_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/log_format.h"
#include "audit/log_reader.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "os/dirs.h"

#define FOLDER "logs"
#define SUFFIX ".jsonl"
#define TAIL_FIRST_BYTES (4 * KIB)
#define RIVALS_SHOWN 4

char *log_folder_path(const char *id, bool prepare, struct error *err) {
    AUTO_FREE char *name = text_format(FOLDER "/%s" SUFFIX, id);
    return prepare ? dirs_prepare(DIR_STATE, name, err) : dirs_path(DIR_STATE, name, err);
}

int log_folder_list(struct strv *ids, struct error *err) {
    size_t before = ids->len;
    AUTO_FREE char *folder = dirs_path(DIR_STATE, FOLDER, err);
    if (folder == NULL || dirs_list(folder, SUFFIX, ids, err) < 0)
        return -1;
    for (size_t i = before; i < ids->len; i++)
        ids->items[i][strlen(ids->items[i]) - strlen(SUFFIX)] = '\0';
    return 0;
}

struct started_box {
    char *id;
    char time[64]; /* in a form that sorts as text; "" if the log has no start */
};

static int compare_starts(const void *left, const void *right) {
    const struct started_box *a = left;
    const struct started_box *b = right;
    int order = strcmp(a->time, b->time);
    return order != 0 ? order : strcmp(a->id, b->id);
}

void log_folder_sort_by_start(struct strv *ids) {
    if (ids->len == 0)
        return;
    AUTO_FREE struct started_box *boxes = memory_alloc(ids->len, sizeof *boxes);
    for (size_t i = 0; i < ids->len; i++) {
        AUTO_BUF struct buf start = {0};
        AUTO_BUF struct buf time = {0};
        log_folder_read_start(ids->items[i], &start);
        json_string(json_get(buf_view(&start), "time"), &time);
        boxes[i].id = ids->items[i];
        snprintf(boxes[i].time, sizeof boxes[i].time, "%s", buf_str(&time));
    }
    qsort(boxes, ids->len, sizeof *boxes, compare_starts);
    for (size_t i = 0; i < ids->len; i++)
        ids->items[i] = boxes[i].id;
}

const char *log_folder_match(const struct strv *ids, const char *prefix, struct error *err) {
    AUTO_BUF struct buf rivals = {0};
    const char *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ids->len; i++) {
        if (strcmp(ids->items[i], prefix) == 0)
            return ids->items[i];
        if (prefix[0] == '\0' || !span_starts(span_of(ids->items[i]), prefix))
            continue;
        found = ids->items[i];
        if (++count <= RIVALS_SHOWN)
            buf_printf(&rivals, "%s%s", count > 1 ? ", " : "", found);
    }
    if (count == 0)
        error_format(err, "no box's ID starts with '%s'; `mcp-box ps --all` lists them", prefix);
    else if (count > 1)
        error_format(err, "'%s' fits %zu boxes (%s%s); type more of the ID", prefix, count,
                     buf_str(&rivals), count > RIVALS_SHOWN ? ", ..." : "");
    return count == 1 ? found : NULL;
}

struct span log_folder_label(const char *id) {
    const char *end = strrchr(id, '-');
    return end != NULL ? span_between(id, end) : span_of(id);
}

static int open_log(const char *id) {
    AUTO_FREE char *path = log_folder_path(id, false, NULL);
    return path != NULL ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

bool log_folder_is_live(const char *id) {
    AUTO_FD int fd = open_log(id);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static void add_if_event(struct span line, const char *event, struct buf *record) {
    struct span value;
    if (json_parse(line, &value, NULL) == 0 && json_string_is(json_get(value, "event"), event))
        buf_add_span(record, value);
}

void log_folder_read_start(const char *id, struct buf *record) {
    struct span line;
    AUTO_FREE char *path = log_folder_path(id, false, NULL);
    AUTO_LOG_READER struct log_reader reader = {.fd = -1};
    if (path != NULL && log_reader_open(&reader, path, 0, NULL) == 0 &&
        log_reader_next(&reader, &line, NULL) > 0)
        add_if_event(line, "start", record);
}

/* The last line, if it starts within the last `wanted` bytes. */
static struct span read_last_line(int fd, off_t size, size_t wanted, struct buf *tail) {
    wanted = min_size(wanted, (size_t)size);
    char *room = buf_reserve(tail, wanted);
    ssize_t count = room != NULL ? pread(fd, room, wanted, size - (off_t)wanted) : -1;
    struct span last = SPAN_NONE;
    for (struct span rest = {room, count > 0 ? (size_t)count : 0}; text_split(&rest, '\n', &last);)
        continue;
    return last.ptr != room || wanted == (size_t)size ? last : SPAN_NONE;
}

void log_folder_read_exit(const char *id, struct buf *record) {
    AUTO_FD int fd = open_log(id);
    AUTO_BUF struct buf tail = {0};
    struct stat status;
    struct span last = SPAN_NONE;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    for (size_t wanted = TAIL_FIRST_BYTES; last.ptr == NULL && wanted <= AUDIT_RECORD_MAX_BYTES;
         wanted *= 4)
        last = read_last_line(fd, status.st_size, wanted, &tail);
    add_if_event(last, "exit", record);
}
