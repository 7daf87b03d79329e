/* Bytes waiting their turn, first in first out; {0} is an empty queue. The owner bounds it. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

struct queue {
    struct buf store;
    size_t head;
};

/* 0, or -1 when out of memory. */
int queue_add(struct queue *queue, struct span bytes);
size_t queue_len(const struct queue *queue);
/* All that waits, borrowed until the next change. */
struct span queue_view(const struct queue *queue);
void queue_drop(struct queue *queue, size_t count);
/* One write to `fd`. Returns the bytes written and dropped, 0 if it would block, -1 with errno. */
ssize_t queue_write(struct queue *queue, int fd);
void queue_free(struct queue *queue);
