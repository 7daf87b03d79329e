#include "audit/log_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include "audit/log_format.h"
#include "base/file.h"

#define READ_BYTES (32 * KIB)

int log_reader_open(struct log_reader *reader, const char *path, off_t offset, struct error *err) {
    *reader = (struct log_reader){
        .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .path = path, .offset = offset};
    return reader->fd >= 0 ? 0 : error_errno(err, "cannot read %s", path);
}

int log_reader_next(struct log_reader *reader, struct span *line, struct error *err) {
    queue_drop(&reader->held, reader->handed_out);
    reader->handed_out = 0;
    for (size_t searched = 0;;) {
        *line = queue_view(&reader->held);
        const char *newline = span_find(span_skip(*line, searched), '\n');
        if (newline != NULL) {
            *line = span_between(line->ptr, newline);
            reader->handed_out = line->len + 1;
            reader->offset += (off_t)reader->handed_out;
            return 1;
        }
        if ((searched = line->len) > AUDIT_RECORD_MAX_BYTES)
            return error_set(err, "%s has a line that is longer than any record", reader->path);
        char bytes[READ_BYTES];
        ssize_t count = pread(reader->fd, bytes, sizeof bytes, reader->offset + (off_t)line->len);
        if (count <= 0)
            return count == 0 ? 0 : error_errno(err, "cannot read %s", reader->path);
        if (queue_add(&reader->held, (struct span){bytes, (size_t)count}) < 0)
            out_of_memory();
    }
}

void log_reader_close(struct log_reader *reader) {
    fd_close(&reader->fd);
    queue_free(&reader->held);
}
