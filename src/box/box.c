#include "box/box.h"

#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/docker/containers.h"
#include "launcher/docker/launch.h"
#include "spec/values.h"

#define LAUNCH_ATTEMPTS 3
#define HANDSHAKE_LIMIT_MS 60000
#define STOP_LIMIT_MS (2 * STOP_GRACE_MS + 500)
#define REMOVAL_LIMIT_MS 20000
#define REMOVAL_POLL_MS 10
#define NOISE_MAX_BYTES 512

enum box_job {
    JOB_CLEAR,
    JOB_CREATE,
    JOB_START,
    JOB_EXIT_INFO,
};

struct box {
    uv_loop_t *loop;
    const struct box_events *events;
    void *context;
    struct buf setup;
    struct channel *channel;
    uv_timer_t deadline;
    uv_idle_t settler; /* lets a channel event end the box from outside that event */

    /* While `working`, another thread owns these. */
    struct launch launch;
    enum box_job job;
    int job_result;
    struct error job_error;
    struct exit_info exit_info;

    uv_work_t work;
    bool working;
    atomic_bool abandon;
    bool greeted;
    bool ready;
    bool stopping;
    bool hurried;
    bool channel_is_over;
    bool has_exited;
    uint32_t exit;
    struct buf complaint; /* why the init started nothing, or the rule that it broke */
    struct buf noise;
    struct box_end end;
};

static void begin_job(struct box *box, enum box_job job);

static void on_all_closed(uv_handle_t *handle) {
    struct box *box = handle->data;
    buf_free(&box->setup);
    buf_free(&box->complaint);
    buf_free(&box->noise);
    free(box);
}

static void on_deadline_closed(uv_handle_t *handle) {
    uv_close((uv_handle_t *)&((struct box *)handle->data)->settler, on_all_closed);
}

static void conclude(struct box *box) {
    uv_idle_stop(&box->settler);
    uv_close((uv_handle_t *)&box->deadline, on_deadline_closed);
    box->events->ended(box->context, &box->end);
    channel_close(box->channel);
}

static void conclude_unstarted(struct box *box) {
    box->end = (struct box_end){
        .cause = BOX_NOT_STARTED, .status = STATUS_OWN_FAILURE, .why = box->job_error};
    conclude(box);
}

static void blame_memory(struct box *box) {
    AUTO_BUF struct buf limit = {0};
    value_put_memory(&limit, box->launch.plan->limits.memory_bytes);
    box->end.cause = BOX_OUT_OF_MEMORY;
    if (box->launch.plan->limits.memory_bytes == 0)
        error_format(&box->end.why,
                     "the host ran out of memory, and a process in the box was killed");
    else
        error_format(&box->end.why,
                     "the box ran out of memory (its limit is %s); raise it with --memory",
                     buf_str(&limit));
}

static void describe_exit(struct box *box) {
    struct box_end *end = &box->end;
    end->status = (int)(box->exit & EXIT_STATUS_MASK);
    end->was_stopped = (box->exit & EXIT_STOPPED) != 0;
    end->cause = (box->exit & EXIT_SIGNALLED) ? BOX_SIGNALLED : BOX_EXITED;
    if (!box->ready) {
        end->cause = BOX_NOT_STARTED;
        error_format(&end->why, "%s",
                     box->complaint.len > 0 ? buf_str(&box->complaint)
                                            : "stopped before the server started");
    } else if (box->exit & EXIT_OUT_OF_MEMORY) {
        blame_memory(box);
    } else if (end->was_stopped) {
        error_format(
            &end->why,
            "the box was stopped from outside: by `mcp-box stop`, or as the engine shut down");
    } else if (box->exit & EXIT_SIGNALLED) {
        error_format(&end->why, "the server was ended by signal %d",
                     end->status - STATUS_SIGNAL_BASE);
    } else {
        error_format(&end->why, "the server exited with status %d", end->status);
    }
}

static void describe_loss(struct box *box) {
    struct box_end *end = &box->end;
    const struct exit_info *exit_info = &box->exit_info;
    struct span noise = text_trim(buf_view(&box->noise));
    *end = (struct box_end){.cause = BOX_LOST, .status = STATUS_OWN_FAILURE};
    if (exit_info->engine_is_gone) {
        error_format(&end->why, "lost the engine at %s; start it again, then restart this server",
                     box->launch.engine.socket);
    } else if (box->complaint.len > 0) {
        error_format(&end->why, "the box was killed: %s", buf_str(&box->complaint));
    } else if (exit_info->ran_out_of_memory) {
        end->status = STATUS_SIGNAL_BASE + SIGKILL;
        blame_memory(box);
    } else if (!box->greeted) {
        end->cause = BOX_NOT_STARTED;
        error_format(&end->why, "the box's init did not start: %.*s%s", SPAN_ARG(noise),
                     strstr(buf_str(&box->noise), "not permitted") != NULL
                         ? "; Docker's snap package refuses no-new-privileges, so install Docker "
                           "another way"
                         : "");
    } else {
        end->status = exit_info->status > 0 ? exit_info->status : STATUS_OWN_FAILURE;
        error_format(&end->why, "the box was killed from outside, or the engine dropped it%s%.*s",
                     noise.len > 0 ? ": " : "", SPAN_ARG(noise));
    }
}

static void on_settle(uv_idle_t *settler) {
    struct box *box = settler->data;
    uv_idle_stop(settler);
    if (box->working)
        return;
    if (box->has_exited) {
        describe_exit(box);
        conclude(box);
    } else if (box->channel_is_over) {
        begin_job(box, JOB_EXIT_INFO);
    }
}

static void on_channel_ended(void *context, const char *violation) {
    struct box *box = context;
    if (violation != NULL && !box->has_exited && box->complaint.len == 0)
        buf_add_str(&box->complaint, violation);
    box->channel_is_over = true;
    uv_idle_start(&box->settler, on_settle);
}

static void on_deadline(uv_timer_t *timer) {
    struct box *box = timer->data;
    /* First the engine is asked to kill the box. If that hangs too, we leave it. */
    if (box->working)
        box->abandon = true;
    uv_timer_start(timer, on_deadline, STOP_LIMIT_MS, 0);
    on_channel_ended(box, box->stopping ? "it did not stop when asked" : "its init did not answer");
}

static void on_noise(void *context, struct span bytes) {
    struct box *box = context;
    buf_add_span(&box->noise, span_head(bytes, NOISE_MAX_BYTES - box->noise.len));
}

static void greet(struct box *box) {
    box->greeted = true;
    if (box->stopping)
        channel_send(box->channel, FRAME_STOP, STREAM_NONE, SPAN_NONE);
    else
        channel_send_secret(box->channel, FRAME_SETUP, buf_view(&box->setup));
    buf_free(&box->setup);
}

static int on_frame(void *context, const struct frame *frame, struct error *err) {
    struct box *box = context;
    bool is_starting = box->greeted && !box->ready && box->complaint.len == 0;
    if (frame->type == FRAME_HELLO && !box->greeted) {
        greet(box);
    } else if (frame->type == FRAME_READY && is_starting) {
        box->ready = true;
        if (!box->hurried)
            uv_timer_stop(&box->deadline);
        box->events->ready(box->context, box->channel);
    } else if (frame->type == FRAME_FAILED && is_starting) {
        buf_add_span(&box->complaint, span_head(frame->payload, KIB));
    } else if (frame->type == FRAME_EXIT && frame_read_number(frame->payload, &box->exit)) {
        box->has_exited = true;
        uv_idle_start(&box->settler, on_settle);
    } else if (box->greeted && frame->type > FRAME_CREDIT && box->events->frame != NULL) {
        return box->events->frame(box->context, frame, err);
    } else {
        return error_set(err, "it sent a frame out of turn");
    }
    return 0;
}

static void after_create(struct box *box) {
    static const struct channel_events events = {on_frame, on_noise, on_channel_ended};
    if (box->job_result == 0)
        box->channel =
            channel_open(box->loop, box->launch.attachment, &events, box, &box->job_error);
    if (box->channel == NULL)
        conclude_unstarted(box);
    else
        begin_job(box, JOB_START);
}

static void after_start(struct box *box) {
    if (box->job_result == 0) {
        if (!box->ready && !box->hurried)
            uv_timer_start(&box->deadline, on_deadline, HANDSHAKE_LIMIT_MS, 0);
        uv_idle_start(&box->settler, on_settle);
    } else if (box->launch.init_is_missing && box->launch.attempts < LAUNCH_ATTEMPTS &&
               !box->greeted && !box->stopping) {
        channel_close(box->channel);
        box->channel = NULL;
        box->channel_is_over = false;
        buf_clear(&box->noise);
        buf_clear(&box->complaint);
        begin_job(box, JOB_CREATE);
    } else {
        conclude_unstarted(box);
    }
}

/* The engine removes an ended container in its own time, and keeps the name until then. */
static int await_removal(const struct launch *launch, struct error *err) {
    int64_t deadline = clock_ms() + REMOVAL_LIMIT_MS;
    for (; clock_ms() < deadline; uv_sleep(REMOVAL_POLL_MS)) {
        struct engine_call look = {0};
        if (engine_call(&launch->engine, &look, err, "/containers/" CONTAINER_PREFIX "%s/json",
                        launch->plan->id) < 0)
            return look.status == HTTP_NOT_FOUND ? 0 : -1;
    }
    return error_set(err, "the engine has not removed the earlier container; restart the engine");
}

static void after_clear(struct box *box) {
    if (box->job_result == 0)
        begin_job(box, JOB_CREATE);
    else
        conclude_unstarted(box);
}

static void do_job(uv_work_t *work) {
    struct box *box = work->data;
    if (box->job == JOB_CLEAR)
        box->job_result = await_removal(&box->launch, &box->job_error);
    else if (box->job == JOB_CREATE)
        box->job_result = launch_create(&box->launch, &box->job_error);
    else if (box->job == JOB_EXIT_INFO)
        box->exit_info = launch_exit_info(&box->launch);
    else if ((box->job_result = launch_start(&box->launch, &box->job_error)) == 0)
        containers_sweep(&box->launch.engine);
}

static void after_job(uv_work_t *work, int status) {
    (void)status;
    struct box *box = work->data;
    box->working = false;
    if (box->job == JOB_CLEAR) {
        after_clear(box);
    } else if (box->job == JOB_CREATE) {
        after_create(box);
    } else if (box->job == JOB_START) {
        after_start(box);
    } else {
        describe_loss(box);
        conclude(box);
    }
}

/* The init speaks some milliseconds before the engine answers the start request, so the loop has
 * to be free meanwhile. */
static void begin_job(struct box *box, enum box_job job) {
    box->job = job;
    box->working = true;
    box->work.data = box;
    if (uv_queue_work(box->loop, &box->work, do_job, after_job) != 0)
        abort(); /* it fails only without a function to call */
}

static struct box *box_new(uv_loop_t *loop, const struct plan *plan, struct buf *setup,
                           const struct box_events *events, void *context, struct error *err) {
    if (setup->len > SETUP_MAX_BYTES) {
        error_format(err, "the command and its variables are over %zu KiB; pass the bulk in a file",
                     SETUP_MAX_BYTES / KIB);
        return NULL;
    }
    struct box *box = setup->failed ? NULL : calloc(1, sizeof *box);
    if (box == NULL) {
        error_format(err, "out of memory");
        return NULL;
    }
    *box = (struct box){.loop = loop, .events = events, .context = context, .setup = *setup};
    *setup = (struct buf){0};
    box->launch = (struct launch){.plan = plan, .engine = plan->engine, .attachment = -1};
    box->launch.engine.abandon = &box->abandon;
    uv_timer_init(loop, &box->deadline);
    uv_idle_init(loop, &box->settler);
    box->deadline.data = box->settler.data = box;
    return box;
}

struct box *box_start(uv_loop_t *loop, const struct plan *plan, struct buf *setup,
                      const struct box_events *events, void *context, struct error *err) {
    struct box *box = box_new(loop, plan, setup, events, context, err);
    if (box != NULL)
        begin_job(box, JOB_CREATE);
    return box;
}

struct box *box_restart(uv_loop_t *loop, const struct plan *plan, struct buf *setup,
                        const struct box_events *events, void *context, struct error *err) {
    struct box *box = box_new(loop, plan, setup, events, context, err);
    if (box != NULL)
        begin_job(box, JOB_CLEAR);
    return box;
}

void box_stop(struct box *box, int signal, bool patient) {
    if (box->greeted && signal != 0)
        channel_send_number(box->channel, FRAME_SIGNAL, STREAM_NONE, (uint32_t)signal);
    if (box->greeted && !box->stopping)
        channel_send(box->channel, FRAME_STOP, STREAM_NONE, SPAN_NONE);
    box->stopping = true;
    if (!patient && !box->hurried) {
        box->hurried = true;
        uv_timer_start(&box->deadline, on_deadline, STOP_LIMIT_MS, 0);
    }
}
