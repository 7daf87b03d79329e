#include "launcher/docker/launch.h"

#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/attach.h"
#include "engine/events.h"
#include "launcher/docker/containers.h"
#include "launcher/docker/request.h"
#include "os/dirs.h"
#include "os/say.h"
#include "os/tar.h"
#include "wire/frame.h"

#define DELIVERY_TIMEOUT_MS 60000
#define EVENTS_LIMIT_S 2

static int create(const struct engine *engine, const cJSON *request, const char *name,
                  char container[CONTAINER_ID_BYTES], struct error *err) {
    AUTO_JTREE cJSON *reply = NULL;
    struct engine_call call = {.method = "POST", .json = request, .reply = &reply};
    if (engine_call(engine, &call, err, "/containers/create?name=" CONTAINER_PREFIX "%s", name) < 0)
        return -1;
    const char *id = jtree_text(reply, "Id");
    size_t len = strspn(id, "0123456789abcdef");
    if (len == 0 || len >= CONTAINER_ID_BYTES || id[len] != '\0')
        return error_set(err, "the engine's reply names no container");
    memcpy(container, id, len + 1);
    const cJSON *warning;
    cJSON_ArrayForEach(warning, jtree_get(reply, "Warnings")) {
        if (cJSON_IsString(warning))
            say("warning from the engine: %s", warning->valuestring);
    }
    return 0;
}

/* The link comes last in the archive, so a box that starts meanwhile never runs half a file. */
static int pack_init(const struct plan *plan, struct buf *archive, struct error *err) {
    char name[sizeof "init-" + ID_BYTES];
    snprintf(name, sizeof name, "init-%s", plan->id);
    const struct tar_entry entries[] = {
        {.path = name, .bytes = plan->init->bytes, .executable = true},
        {.path = "init", .link_target = name, .executable = true},
    };
    return tar_write(entries, COUNT_OF(entries), archive, err);
}

static int fill_volume(const struct launch *launch, const char *volume_helper, struct error *err) {
    const struct engine *engine = &launch->engine;
    struct engine_call look = {0};
    if (engine_call(engine, &look, err, "/containers/%s/archive?path=" INIT_PATH, volume_helper) ==
        0)
        return 0;
    AUTO_BUF struct buf archive = {0};
    if (pack_init(launch->plan, &archive, err) < 0)
        return -1;
    struct engine_call put = {.method = "PUT", .archive = buf_view(&archive)};
    return engine_call(engine, &put, err, "/containers/%s/archive?path=" INIT_DIR, volume_helper);
}

/* Goes through the engine alone, with no host path, so it works on an engine inside a VM. */
static int deliver_init(const struct launch *launch, struct error *err) {
    /* The lock only saves simultaneous first runs from repeating the work. */
    AUTO_FD __attribute__((unused)) int lock = dirs_lock("init.lock", DELIVERY_TIMEOUT_MS, err);
    AUTO_JTREE cJSON *request = request_create_volume_helper(launch->plan);
    AUTO_JTREE cJSON *volume = request_create_volume(launch->plan);
    char name[ID_BYTES + sizeof "-init"];
    char volume_helper[CONTAINER_ID_BYTES];
    snprintf(name, sizeof name, "%s-init", launch->plan->id);
    if (request == NULL || volume == NULL)
        return error_no_memory(err);
    struct engine_call make_volume = {.method = "POST", .json = volume};
    if (engine_call(&launch->engine, &make_volume, err, "/volumes/create") < 0 ||
        create(&launch->engine, request, name, volume_helper, err) < 0)
        return -1;
    int result = fill_volume(launch, volume_helper, err);
    struct error ignored;
    (void)containers_remove(&launch->engine, volume_helper, true, &ignored);
    return result;
}

static int ensure_init(struct launch *launch, struct error *err) {
    struct engine_call look = {0};
    if (!launch->init_is_missing &&
        engine_call(&launch->engine, &look, err, "/volumes/%s", launch->plan->init_volume) == 0)
        return 0;
    if (!launch->init_is_missing && look.status != HTTP_NOT_FOUND)
        return -1;
    return deliver_init(launch, err) < 0 ? error_wrap(err, "cannot give the engine our init") : 0;
}

static void discard(struct launch *launch) {
    struct error ignored;
    (void)containers_remove(&launch->engine, launch->container, true, &ignored);
    launch->container[0] = '\0';
}

/* Adds the likely cause to refusals that do not explain themselves. */
static int explain(const char *step, struct error *err) {
    static const struct {
        const char *symptom;
        const char *advice;
    } known[] = {
        {"bind source path does not exist",
         "the engine cannot see that folder; if it runs in a "
         "VM, add the folder to its file sharing or, if the folder was deleted and made again, "
         "restart the engine"},
        {"ounts denied", "add the folder to the engine's file sharing"},
        {"seccomp", "mcp-box needs an engine with seccomp, and will not run without it"},
        {"read-only file system", "a mount's DST inside a read-only mount has to exist there"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strstr(error_text(err), known[i].symptom) != NULL)
            return error_set(err, "cannot %s the box: %.700s; %s", step, error_text(err),
                             known[i].advice);
    return error_wrap(err, "cannot %s the box", step);
}

static int fail_to_start(struct launch *launch, struct error *err) {
    launch->init_is_missing = strstr(error_text(err), INIT_PATH) != NULL;
    discard(launch);
    return explain("start", err);
}

static int create_and_attach(struct launch *launch, struct error *err) {
    AUTO_JTREE cJSON *request = request_create(launch->plan, err);
    if (request == NULL || ensure_init(launch, err) < 0)
        return -1;
    /* After a failed start, the engine may still be removing the container of our usual name. */
    char name[ID_BYTES + 24];
    snprintf(name, sizeof name, "%s", launch->plan->id);
    if (launch->init_is_missing)
        snprintf(name, sizeof name, "%s-%d", launch->plan->id, launch->attempts);
    launch->attempts++;
    launch->init_is_missing = false;
    if (create(&launch->engine, request, name, launch->container, err) < 0)
        return explain("create", err);
    if ((launch->attachment = attach_open(&launch->engine, launch->container, err)) >= 0)
        return 0;
    return fail_to_start(launch, err);
}

/* Podman sets a container up when it is attached to, so a missing init shows here. */
int launch_create(struct launch *launch, struct error *err) {
    if (create_and_attach(launch, err) == 0)
        return 0;
    return launch->init_is_missing ? create_and_attach(launch, err) : -1;
}

int launch_start(struct launch *launch, struct error *err) {
    struct engine_call call = {.method = "POST"};
    if (engine_call(&launch->engine, &call, err, "/containers/%s/start", launch->container) == 0)
        return 0;
    return fail_to_start(launch, err);
}

static void on_event(void *context, const cJSON *event) {
    struct exit_info *exit_info = context;
    const cJSON *attributes = jtree_get(jtree_get(event, "Actor"), "Attributes");
    uint64_t status;
    if (strcmp(jtree_text(event, "Action"), "oom") == 0)
        exit_info->ran_out_of_memory = true;
    if (text_to_uint(span_of(jtree_text(attributes, "exitCode")), EXIT_STATUS_MASK, &status))
        exit_info->status = (int)status;
}

/* The container removes itself, so the event log is the only record that can be counted on. */
struct exit_info launch_exit_info(const struct launch *launch) {
    struct exit_info exit_info = {.status = -1, .engine_is_gone = !engine_answers(&launch->engine)};
    struct error ignored;
    if (exit_info.engine_is_gone)
        return exit_info;
    (void)containers_remove(&launch->engine, launch->container, true, &ignored);
    char filters[CONTAINER_ID_BYTES + 32];
    snprintf(filters, sizeof filters, "{\"container\":[\"%s\"]}", launch->container);
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "/events?since=1&until=%lld", (long long)time(NULL) + 1);
    engine_add_query(&path, "filters", filters);
    struct engine_call call = {.quiet_limit_s = EVENTS_LIMIT_S};
    (void)events_follow(&launch->engine, &call, &path, on_event, &exit_info, &ignored);
    return exit_info;
}
