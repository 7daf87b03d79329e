#include "image/upload.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"

#define QUIET_LIMIT_S 900 /* a build step or an import may be silent for long */

struct tar_transfer {
    const struct upload *upload;
    int ends[2];
    atomic_bool has_failed; /* set before the pipe closes */
    struct error failure;
};

static void *fill_pipe(void *context) {
    struct tar_transfer *transfer = context;
    const struct upload *upload = transfer->upload;
    transfer->has_failed =
        tar_stream(transfer->ends[1], upload->fill, upload->fill_context, &transfer->failure) < 0;
    fd_close(&transfer->ends[1]);
    return NULL;
}

static ssize_t drain_pipe(void *context, char *bytes, size_t capacity, struct error *err) {
    struct tar_transfer *transfer = context;
    ssize_t count;
    while ((count = read(transfer->ends[0], bytes, capacity)) < 0)
        if (errno != EINTR)
            return error_errno(err, "cannot read the archive");
    return count == 0 && transfer->has_failed ? error_copy(err, &transfer->failure) : count;
}

static void pass_event(void *context, const cJSON *event) {
    const struct upload *upload = ((const struct tar_transfer *)context)->upload;
    if (upload->on_event != NULL)
        upload->on_event(upload->event_context, event);
}

int upload_send(const struct engine *engine, const struct upload *upload, struct error *err) {
    struct tar_transfer transfer = {.upload = upload};
    if (fd_pipe(transfer.ends) < 0)
        return error_errno(err, "cannot make a pipe");
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, fill_pipe, &transfer)) != 0) {
        fd_close(&transfer.ends[0]);
        fd_close(&transfer.ends[1]);
        return error_errno(err, "cannot start a thread");
    }
    struct engine_call call = {.method = "POST",
                               .produce = drain_pipe,
                               .context = &transfer,
                               .quiet_limit_s = QUIET_LIMIT_S};
    int result = events_follow(engine, &call, upload->path, pass_event, &transfer, err);
    fd_close(&transfer.ends[0]); /* ends a writer that the engine stopped listening to */
    pthread_join(thread, NULL);
    return result;
}
