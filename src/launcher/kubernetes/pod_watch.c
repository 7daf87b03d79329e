#include "launcher/kubernetes/pod_watch.h"

#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "launcher/kubernetes/names.h"
#include "os/say.h"
#include "os/settings.h"

#define WATCH_LIMIT_S 60 /* the API server then ends a watch, also one that has outlived us */
#define START_EVENT_LIMIT_S 10
#define WAIT_STEP_MS 100
#define WATCH_PAUSE_MS 200
#define EVENT_MAX_BYTES (4 * MIB)
#define END_LIMIT_MS 4000

#define FIRST_NEWS_MS 4000
#define NEWS_EVERY_MS 5000
#define PROGRESS_EVERY_MS 15000
#define UNSCHEDULABLE_LIMIT_MS 10000 /* time for a claim to be bound, or an autoscaler to react */
#define WARNING_LIMIT_MS 30000       /* for a node that keeps failing to set the pod up */
#define QUOTE_MAX_BYTES 500

/* What is known of a slow start. */
struct slow_start {
    int64_t began;
    int64_t next_news;
    int64_t next_progress;
    int64_t warned_since; /* 0 while there is no warning */
    bool is_pulling;
    bool awaits_new_node;
    struct buf warning;
};

struct pod_watch pod_watch_of(const struct kubectl *kubectl, const char *name) {
    return (struct pod_watch){.kubectl = kubectl,
                              .name = name,
                              .child = KUBECTL_PROCESS_NONE,
                              .start_event = KUBECTL_PROCESS_NONE,
                              .status.exit_status = -1};
}

static int start_watch(const struct kubectl *kubectl, const char *resource, const char *fields,
                       int limit_s, struct kubectl_process *child, struct error *err) {
    AUTO_FREE char *path = text_format("%s?watch=1&timeoutSeconds=%d&fieldSelector=%s",
                                       kubectl_collection(kubectl, resource).path, limit_s, fields);
    return kubectl_start(kubectl, (const char *[]){"get", "--raw", path, NULL}, child, err);
}

static int watch_status(struct pod_watch *watch, struct error *err) {
    AUTO_FREE char *fields = text_format("metadata.name%%3D%s", watch->name);
    kubectl_abort(&watch->child);
    buf_clear(&watch->unread);
    return start_watch(watch->kubectl, "pods", fields, WATCH_LIMIT_S, &watch->child, err);
}

/* A node sends this event at once, but updates the status only at its next look at its containers,
 * up to a second later. Without the right to watch events, the status has to do. */
int pod_watch_expect_start(struct pod_watch *watch, struct error *err) {
    AUTO_FREE char *fields = text_format("reason%%3DStarted,involvedObject.name%%3D%s,"
                                         "involvedObject.fieldPath%%3Dspec.containers%%7B%s%%7D",
                                         watch->name, BOX_CONTAINER);
    (void)start_watch(watch->kubectl, "events", fields, START_EVENT_LIMIT_S, &watch->start_event,
                      NULL);
    return watch_status(watch, err);
}

void pod_watch_end(struct pod_watch *watch) {
    kubectl_abort(&watch->child);
    kubectl_abort(&watch->start_event);
    buf_free(&watch->unread);
}

/* A watch says nothing of a pod that went before it began. */
static int look(struct pod_watch *watch, struct error *err) {
    AUTO_JTREE cJSON *pod = NULL;
    int is_there = kubectl_get(watch->kubectl, "pods", watch->name, &pod, err);
    watch->is_gone = is_there == 0;
    if (is_there > 0)
        watch->status = pod_status_read(pod);
    return is_there < 0 ? -1 : 0;
}

/* Each line is an event. */
static void take_events(struct pod_watch *watch) {
    struct span rest = buf_view(&watch->unread);
    for (struct span line; span_find(rest, '\n') != NULL && text_split(&rest, '\n', &line);) {
        AUTO_JTREE cJSON *event = cJSON_ParseWithLength(line.ptr, line.len);
        const cJSON *object = jtree_get(event, "object");
        if (strcmp(jtree_text(object, "kind"), "Pod") == 0)
            watch->status = pod_status_read(object);
        watch->is_gone |= strcmp(jtree_text(event, "type"), "DELETED") == 0;
    }
    buf_keep_last(&watch->unread, rest.len);
}

/* Waits a short while for a change. */
static int advance(struct pod_watch *watch, struct error *err) {
    struct pollfd outputs[] = {{.fd = watch->child.process.output, .events = POLLIN},
                               {.fd = watch->start_event.process.output, .events = POLLIN}};
    (void)poll(outputs, COUNT_OF(outputs), WAIT_STEP_MS);
    int more = kubectl_read(watch->kubectl, &watch->child, clock_ms(), &watch->unread, err);
    if (more < 0)
        return -1;
    take_events(watch);
    if (watch->unread.len > EVENT_MAX_BYTES)
        return error_set(err, "the cluster's report on the pod is too long");
    if (more > 0)
        return 0;
    if (kubectl_finish(watch->kubectl, &watch->child, err) < 0)
        return -1;
    clock_sleep_ms(WATCH_PAUSE_MS);
    return look(watch, err) < 0 ? -1 : watch_status(watch, err);
}

/* Without the right to list events there is no news, and only the messages are poorer. */
static void read_news(const struct pod_watch *watch, struct slow_start *start) {
    AUTO_FREE char *query = text_format("fieldSelector=involvedObject.name%%3D%s", watch->name);
    AUTO_JTREE cJSON *events = NULL;
    (void)kubectl_list(watch->kubectl, "events", query, &events, NULL);
    struct pod_news news = pod_news_read(events);
    start->is_pulling = news.is_pulling;
    start->awaits_new_node = news.awaits_new_node;
    buf_clear(&start->warning);
    buf_add_span(&start->warning, span_head(span_of(news.warning), QUOTE_MAX_BYTES));
    if (start->warning.len == 0 || news.awaits_new_node)
        start->warned_since = 0;
    else if (start->warned_since == 0)
        start->warned_since = clock_ms();
    start->next_news = clock_ms() + NEWS_EVERY_MS;
}

static void say_progress(const struct pod_watch *watch, struct slow_start *start) {
    int64_t waited_s = (clock_ms() - start->began) / 1000;
    if (start->is_pulling)
        say("the node is pulling the image (%" PRId64 " s)", waited_s);
    else if (start->awaits_new_node)
        say("the cluster is adding a node for the pod (%" PRId64 " s)", waited_s);
    else if (watch->status.state == POD_PENDING)
        say("waiting for the pod %s to start (%" PRId64 " s)", watch->name, waited_s);
    start->next_progress = clock_ms() + PROGRESS_EVERY_MS;
}

static int give_up(const struct pod_watch *watch, const struct slow_start *start,
                   struct error *err) {
    int64_t waited_s = (clock_ms() - start->began) / 1000;
    const char *setting = setting_name(SETTING_POD_TIMEOUT);
    if (watch->status.state == POD_UNSCHEDULABLE)
        return error_copy(err, &watch->status.why);
    if (start->warning.len > 0)
        return error_set(err,
                         "the pod is still pending after %" PRId64
                         " s: %s; see `kubectl get events "
                         "--namespace %s`",
                         waited_s, buf_str(&start->warning), watch->kubectl->namespace);
    if (start->is_pulling)
        return error_set(err, "the node is still pulling the image after %" PRId64 " s; raise %s",
                         waited_s, setting);
    return error_set(err,
                     "the pod is still pending after %" PRId64 " s; check that the cluster's "
                     "scheduler and nodes work, or raise %s",
                     waited_s, setting);
}

static bool is_hopeless(const struct pod_watch *watch, const struct slow_start *start) {
    if (watch->status.state == POD_UNSCHEDULABLE)
        return !start->awaits_new_node && clock_ms() - start->began > UNSCHEDULABLE_LIMIT_MS;
    return start->warned_since != 0 && clock_ms() - start->warned_since > WARNING_LIMIT_MS;
}

static bool has_start_event(struct pod_watch *watch) {
    AUTO_BUF struct buf printed = {0};
    if (watch->start_event.process.pid > 0 &&
        kubectl_read(watch->kubectl, &watch->start_event, clock_ms(), &printed, NULL) <= 0)
        kubectl_abort(&watch->start_event);
    return span_contains(buf_view(&printed), "\"ADDED\"");
}

/* 1 if the pod runs, 0 if it still may, or -1. */
static int judge_start(struct pod_watch *watch, struct error *err) {
    const struct pod_status *status = &watch->status;
    if (status->is_evicted || (status->state != POD_UNSCHEDULABLE && status->why.text[0] != '\0'))
        return error_copy(err, &status->why);
    if (watch->is_gone || status->is_being_deleted)
        return error_set(err, "the pod was deleted before it started");
    if (status->ran_out_of_memory)
        return error_set(err, "the box ran out of memory as it started; raise --memory");
    if (status->state == POD_ENDED)
        return error_set(err, "the box's init ended with status %d before we could reach it",
                         status->exit_status);
    return status->state == POD_RUNNING || has_start_event(watch);
}

static void slow_start_free(struct slow_start *start) {
    buf_free(&start->warning);
}

int pod_watch_await_start(struct pod_watch *watch, uint64_t limit_s, struct error *err) {
    int64_t now = clock_ms();
    int64_t deadline = now + (int64_t)limit_s * 1000;
    AUTO(slow_start_free)
    struct slow_start start = {.began = now, .next_news = now + FIRST_NEWS_MS};
    for (;;) {
        if (advance(watch, err) < 0)
            return -1;
        int runs = judge_start(watch, err);
        if (runs != 0)
            return runs < 0 ? -1 : 0;
        bool is_late = clock_ms() >= deadline;
        bool has_news = is_late || clock_ms() >= start.next_news;
        if (has_news)
            read_news(watch, &start);
        if (is_late || is_hopeless(watch, &start))
            return give_up(watch, &start, err);
        if (has_news && clock_ms() >= start.next_progress)
            say_progress(watch, &start);
    }
}

static bool is_over(const struct pod_watch *watch) {
    const struct pod_status *status = &watch->status;
    return watch->is_gone || status->is_being_deleted || status->is_evicted ||
           status->state == POD_ENDED;
}

int pod_watch_await_end(struct pod_watch *watch, struct error *err) {
    if (look(watch, err) < 0)
        return -1;
    if (!is_over(watch) && watch_status(watch, err) < 0)
        return -1;
    for (int64_t deadline = clock_ms() + END_LIMIT_MS; !is_over(watch) && clock_ms() < deadline;)
        if (advance(watch, err) < 0)
            return -1;
    return 0;
}
