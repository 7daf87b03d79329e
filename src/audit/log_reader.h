/* Reads a log a line at a time, in bounded memory. The file may be growing, or tampered with. */
#pragma once

#include <sys/types.h>

#include "base/queue.h"

/* Start with {.fd = -1}. */
struct log_reader {
    int fd;
    const char *path;
    off_t offset; /* just past the last line handed out */
    struct queue held;
    size_t handed_out;
};

#define AUTO_LOG_READER AUTO(log_reader_close)

/* `path` is borrowed. On failure errno says why. */
int log_reader_open(struct log_reader *reader, const char *path, off_t offset, struct error *err);

/* 1 with a line, without its newline and borrowed until the next call; -1 on failure; or 0 at the
 * end, with *line holding any unfinished last line. */
int log_reader_next(struct log_reader *reader, struct span *line, struct error *err);
void log_reader_close(struct log_reader *reader);
