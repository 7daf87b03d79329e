#include "egress/job.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "loop/stream.h"
#include "wire/frame.h"

#define THREADS_MAX (2 * CONNECTIONS_MAX) /* a cancelled job may still wait for its resolver */
#define THREAD_STACK_BYTES (512 * KIB)

/* The loop and the thread each hold it, and the last to let go frees it. */
struct job {
    atomic_int holders;
    atomic_bool has_worked;
    const struct job_ops *ops;
    void *data;
    int done_fd; /* the thread closes it to wake the loop */
    struct stream *waker;
};

static atomic_int threads;

static void release(struct job *job) {
    if (--job->holders > 0)
        return;
    job->ops->release(job->data);
    fd_close(&job->done_fd);
    free(job);
}

static void *run_thread(void *context) {
    struct job *job = context;
    job->ops->work(job->data);
    job->has_worked = true;
    fd_close(&job->done_fd);
    release(job);
    threads--;
    return NULL;
}

static void on_woken(void *context, int cause) {
    (void)cause;
    struct job *job = context;
    job->ops->done(job->data, job->has_worked);
    job_cancel(job);
}

static bool start_thread(struct job *job) {
    pthread_attr_t attributes;
    pthread_t thread;
    if (threads >= THREADS_MAX || pthread_attr_init(&attributes) != 0)
        return false;
    job->holders++;
    threads++;
    bool is_set_up = pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0 &&
                     pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES) == 0;
    bool started = is_set_up && pthread_create(&thread, &attributes, run_thread, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!started) {
        job->holders--;
        threads--;
    }
    return started;
}

static int begin(struct job *job, uv_loop_t *loop, struct error *err) {
    static const struct stream_events events = {.ended = on_woken};
    int ends[2];
    if (fd_pipe(ends) < 0)
        return error_errno(err, "cannot make a pipe");
    job->done_fd = ends[1];
    if ((job->waker = stream_open(loop, ends[0], &events, job, err)) == NULL)
        return -1;
    stream_set_reading(job->waker, true);
    return start_thread(job) ? 0 : error_set(err, "too many connections are being made at once");
}

struct job *job_start(uv_loop_t *loop, const struct job_ops *ops, void *data, struct error *err) {
    struct job *job = NEW(struct job);
    job->holders = 1;
    job->ops = ops;
    job->data = data;
    job->done_fd = -1;
    if (begin(job, loop, err) == 0)
        return job;
    job_cancel(job);
    return NULL;
}

void job_cancel(struct job *job) {
    stream_close(job->waker);
    release(job);
}
