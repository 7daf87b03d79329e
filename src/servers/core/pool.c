#include "servers/core/pool.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "servers/core/arguments.h"

#define THREAD_STACK_BYTES (8 * MIB) /* the default varies; parsers recurse */
#define WAIT_STEP_MS 2

struct builtin_job {
    struct builtin_job *next;
    struct builtin_request request; /* its id points into `id` */
    struct mcp_id id;
    struct builtin_call call;
    size_t held_bytes;
    bool started;
    bool unwanted; /* the client has cancelled it */
};

static void job_free(struct builtin_job *job) {
    fd_close(&job->call.cancel_fd);
    arguments_free(job->call.args);
    buf_free(&job->call.text);
    buf_free(&job->call.structured);
    free(job);
}

static void job_stop(struct builtin_job *job) {
    job->call.cancelled = true;
    if (job->call.cancel_fd >= 0)
        eventfd_write(job->call.cancel_fd, 1);
}

static void job_run(const struct builtin_server *server, struct builtin_job *job,
                    struct mcp_draft *reply) {
    struct error err;
    if (job->call.cancelled)
        error_format(&err, "the server is shutting down; the call did not start");
    else if (job->call.cancel_fd < 0)
        error_format(&err, "the server has too many files open; try again");
    else if (job->request.tool->run(&job->call, &err) == 0) {
        protocol_write_answer(reply, server, &job->request, &job->call);
        return;
    }
    protocol_write_failure(reply, server, &job->request, err.text);
}

/* unlink_job, take_job, start_thread and enqueue want the lock held. */

static void unlink_job(struct pool *pool, struct builtin_job *job) {
    struct builtin_job **link = &pool->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    pool->job_count--;
    pool->held_bytes -= job->held_bytes;
}

static struct builtin_job *take_job(struct pool *pool) {
    for (;; pthread_cond_wait(&pool->has_work, &pool->lock)) {
        for (struct builtin_job *job = pool->jobs; job != NULL; job = job->next) {
            if (job->started)
                continue;
            job->started = true;
            job->call.cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
            return job;
        }
    }
}

static void *work(void *arg) {
    struct pool *pool = arg;
    struct mcp_draft reply = {0};
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        struct builtin_job *job = take_job(pool);
        pthread_mutex_unlock(&pool->lock);
        job_run(pool->server, job, &reply);

        /* The job goes first: a client that has its reply may use the id again. */
        pthread_mutex_lock(&pool->lock);
        unlink_job(pool, job);
        pool->replying++;
        pthread_mutex_unlock(&pool->lock);
        if (!job->unwanted)
            pool->send(&reply);
        job_free(job);
        buf_clear(&reply.text);
        pthread_mutex_lock(&pool->lock);
        pool->replying--;
    }
    return NULL;
}

/* Returns an errno. */
static int start_thread(struct pool *pool) {
    pthread_attr_t attributes;
    pthread_t thread;
    int code = pthread_attr_init(&attributes);
    if (code != 0)
        return code;
    code = pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    if (code == 0)
        code = pthread_create(&thread, &attributes, work, pool);
    pthread_attr_destroy(&attributes);
    pool->thread_count += code == 0;
    return code;
}

static int enqueue(struct pool *pool, struct builtin_job *job, struct error *err) {
    if (pool->closed)
        return error_set(err, "the server is shutting down; the call did not start");
    if (pool->job_count == POOL_CALLS_MAX ||
        job->held_bytes > POOL_HELD_MAX_BYTES - pool->held_bytes)
        return error_set(err, "the server is busy with %zu calls; try again when some have ended",
                         pool->job_count);
    if (pool->thread_count <= pool->job_count && pool->thread_count < POOL_RUNNING_MAX) {
        errno = start_thread(pool);
        if (pool->thread_count == 0) /* else the call can wait for a thread that exists */
            return error_errno(err, "cannot start a thread");
    }
    struct builtin_job **link = &pool->jobs;
    while (*link != NULL)
        link = &(*link)->next;
    *link = job;
    pool->job_count++;
    pool->held_bytes += job->held_bytes;
    return 0;
}

int pool_submit(struct pool *pool, const struct builtin_request *request, struct error *err) {
    struct builtin_job *job = NEW(struct builtin_job);
    job->id = mcp_id_keep(request->id);
    job->request = *request;
    job->request.id = mcp_id_view(&job->id);
    job->request.arguments = SPAN_NONE;
    job->held_bytes = request->arguments.len;
    job->call.settings = pool->server->settings;
    job->call.cancel_fd = -1;

    int status = arguments_read(request->tool, request->arguments, job->call.args, err);
    if (status == 0) {
        pthread_mutex_lock(&pool->lock);
        status = enqueue(pool, job, err);
        pthread_mutex_unlock(&pool->lock);
    }
    if (status == 0)
        pthread_cond_signal(&pool->has_work);
    else
        job_free(job);
    return status;
}

void pool_cancel(struct pool *pool, struct span id) {
    pthread_mutex_lock(&pool->lock);
    struct builtin_job *job = pool->jobs;
    while (job != NULL && (job->unwanted || !mcp_id_equal(job->request.id, id)))
        job = job->next;
    if (job != NULL && job->started) {
        job->unwanted = true;
        job_stop(job);
    } else if (job != NULL) {
        unlink_job(pool, job);
        job_free(job);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_close(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    for (struct builtin_job *job = pool->jobs; job != NULL; job = job->next)
        job_stop(job);
    pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, int limit_ms) {
    for (int64_t deadline = clock_ms() + limit_ms;; clock_sleep_ms(WAIT_STEP_MS)) {
        pthread_mutex_lock(&pool->lock);
        bool is_idle = pool->job_count == 0 && pool->replying == 0;
        pthread_mutex_unlock(&pool->lock);
        if (is_idle || clock_left_ms(deadline) == 0)
            return;
    }
}
