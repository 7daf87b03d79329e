#include "servers/core/pool.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "servers/core/arguments.h"

#define THREAD_STACK_BYTES (8 * MIB) /* the default varies; parsers recurse */
#define WAIT_STEP_MS 2

struct mcp_job {
    struct mcp_job *next;
    struct mcp_request request; /* its id points into `id` */
    struct buf id;
    struct mcp_call call;
    size_t held_bytes;
    bool started;
    bool unwanted; /* the client has cancelled it */
};

static void job_free(struct mcp_job *job) {
    fd_close(&job->call.cancel_fd);
    mcp_arguments_free(job->call.args);
    buf_free(&job->call.text);
    buf_free(&job->call.structured);
    buf_free(&job->id);
    free(job);
}

static void job_stop(struct mcp_job *job) {
    job->call.cancelled = true;
    if (job->call.cancel_fd >= 0)
        eventfd_write(job->call.cancel_fd, 1);
}

static void job_run(const struct mcp_server *server, struct mcp_job *job, struct buf *reply) {
    struct error err;
    if (job->call.cancelled)
        error_format(&err, "the server is shutting down; the call did not start");
    else if (job->call.cancel_fd < 0)
        error_format(&err, "the server has too many files open; try again");
    else if (job->request.tool->run(&job->call, &err) == 0) {
        mcp_put_answer(reply, server, &job->request, &job->call);
        return;
    }
    mcp_put_failure(reply, server, &job->request, err.text);
}

/* unlink_job, take_job, start_thread and enqueue want the lock held. */

static void unlink_job(struct mcp_pool *pool, struct mcp_job *job) {
    struct mcp_job **link = &pool->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    pool->job_count--;
    pool->held_bytes -= job->held_bytes;
}

static struct mcp_job *take_job(struct mcp_pool *pool) {
    for (;; pthread_cond_wait(&pool->has_work, &pool->lock)) {
        for (struct mcp_job *job = pool->jobs; job != NULL; job = job->next) {
            if (job->started)
                continue;
            job->started = true;
            job->call.cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
            return job;
        }
    }
}

static void *work(void *arg) {
    struct mcp_pool *pool = arg;
    struct buf reply = {0};
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        struct mcp_job *job = take_job(pool);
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
        buf_clear(&reply);
        pthread_mutex_lock(&pool->lock);
        pool->replying--;
    }
    return NULL;
}

/* Returns an errno. */
static int start_thread(struct mcp_pool *pool) {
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

static int enqueue(struct mcp_pool *pool, struct mcp_job *job, struct error *err) {
    if (pool->closed)
        return error_set(err, "the server is shutting down; the call did not start");
    if (pool->job_count == MCP_MAX_CALLS || job->held_bytes > MCP_MAX_HELD_BYTES - pool->held_bytes)
        return error_set(err, "the server is busy with %zu calls; try again when some have ended",
                         pool->job_count);
    if (pool->thread_count <= pool->job_count && pool->thread_count < MCP_MAX_RUNNING) {
        errno = start_thread(pool);
        if (pool->thread_count == 0) /* else the call can wait for a thread that exists */
            return error_errno(err, "cannot start a thread");
    }
    struct mcp_job **link = &pool->jobs;
    while (*link != NULL)
        link = &(*link)->next;
    *link = job;
    pool->job_count++;
    pool->held_bytes += job->held_bytes;
    return 0;
}

int mcp_pool_submit(struct mcp_pool *pool, const struct mcp_request *request, struct error *err) {
    struct mcp_job *job = calloc(1, sizeof *job);
    if (job == NULL)
        return error_no_memory(err);
    buf_add_span(&job->id, request->id);
    job->request = *request;
    job->request.id = buf_view(&job->id);
    job->request.arguments = SPAN_NONE;
    job->held_bytes = request->id.len + request->arguments.len;
    job->call.settings = pool->server->settings;
    job->call.cancel_fd = -1;

    int status = buf_check(&job->id, err);
    if (status == 0)
        status = mcp_arguments_read(request->tool, request->arguments, job->call.args, err);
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

void mcp_pool_cancel(struct mcp_pool *pool, struct span id) {
    pthread_mutex_lock(&pool->lock);
    struct mcp_job *job = pool->jobs;
    while (job != NULL && (job->unwanted || !mcp_same_id(job->request.id, id)))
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

void mcp_pool_close(struct mcp_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    for (struct mcp_job *job = pool->jobs; job != NULL; job = job->next)
        job_stop(job);
    pthread_mutex_unlock(&pool->lock);
}

void mcp_pool_wait(struct mcp_pool *pool, int limit_ms) {
    for (int64_t deadline = clock_ms() + limit_ms;; clock_sleep_ms(WAIT_STEP_MS)) {
        pthread_mutex_lock(&pool->lock);
        bool is_idle = pool->job_count == 0 && pool->replying == 0;
        pthread_mutex_unlock(&pool->lock);
        if (is_idle || clock_left_ms(deadline) == 0)
            return;
    }
}
