#include "base/queue.h"

#include <errno.h>
#include <unistd.h>

size_t queue_len(const struct queue *queue) {
    return queue->store.len - queue->head;
}

struct span queue_view(const struct queue *queue) {
    return span_skip(buf_view(&queue->store), queue->head);
}

int queue_add(struct queue *queue, struct span bytes) {
    /* Moving only when at least half is spent keeps the cost linear. */
    size_t waiting = queue_len(queue);
    if (queue->head > 0 && queue->head >= waiting) {
        memmove(queue->store.data, queue->store.data + queue->head, waiting);
        buf_truncate(&queue->store, waiting);
        queue->head = 0;
    }
    buf_add_span(&queue->store, bytes);
    return queue->store.failed ? -1 : 0;
}

void queue_drop(struct queue *queue, size_t count) {
    queue->head += min_size(count, queue_len(queue));
    if (queue_len(queue) == 0) {
        buf_clear(&queue->store);
        queue->head = 0;
    }
}

ssize_t queue_write(struct queue *queue, int fd) {
    struct span waiting = queue_view(queue);
    if (waiting.len == 0)
        return 0;
    ssize_t written = write(fd, waiting.ptr, waiting.len);
    if (written < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : -1;
    queue_drop(queue, (size_t)written);
    return written;
}

void queue_free(struct queue *queue) {
    buf_free(&queue->store);
    queue->head = 0;
}
