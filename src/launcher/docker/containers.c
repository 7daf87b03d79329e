#include "launcher/docker/containers.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

#include "base/text.h"
#include "box/plan.h"
#include "os/platform.h"

#define UNSTARTED_MAX_S 3600 /* far beyond any launch, and any skew of an engine's clock */

int containers_list(const struct engine *engine, cJSON **list, struct error *err) {
    AUTO_BUF struct buf path = {0};
    buf_add_str(&path, "/containers/json?all=1");
    engine_add_query(&path, "filters", "{\"label\":[\"" LABEL_ID "\"]}");
    if (buf_check(&path, err) < 0)
        return -1;
    return engine_call(engine, &(struct engine_call){.reply = list}, err, "%s", buf_str(&path));
}

static int act(const struct engine *engine, const char *method, const char *container,
               const char *action, struct error *err) {
    struct engine_call call = {.method = method};
    int result = engine_call(engine, &call, err, "/containers/%s%s", container, action);
    return call.status == HTTP_NOT_FOUND || call.status == HTTP_CONFLICT ? 0 : result;
}

int containers_remove(const struct engine *engine, const char *container, bool force,
                      struct error *err) {
    return act(engine, "DELETE", container, force ? "?v=1&force=1" : "?v=1", err);
}

int containers_terminate(const struct engine *engine, const char *container, struct error *err) {
    return act(engine, "POST", container, "/kill?signal=TERM", err);
}

static bool is_in_state(const cJSON *container, const char *state) {
    return strcmp(jtree_text(container, "State"), state) == 0;
}

bool containers_is_running(const cJSON *container) {
    return is_in_state(container, "running") || is_in_state(container, "paused");
}

const char *containers_label(const cJSON *container, const char *label) {
    return jtree_text(jtree_get(container, "Labels"), label);
}

const cJSON *containers_find(const cJSON *list, const char *id) {
    const cJSON *found = NULL;
    const cJSON *container;
    cJSON_ArrayForEach(container, list) {
        if (strcmp(containers_label(container, LABEL_ID), id) == 0 && !containers_is_running(found))
            found = container;
    }
    return found;
}

void containers_add_ids(const cJSON *list, struct strv *ids) {
    const cJSON *container;
    cJSON_ArrayForEach(container, list) {
        if (!strv_has(ids, containers_label(container, LABEL_ID)))
            strv_add(ids, containers_label(container, LABEL_ID));
    }
}

bool containers_is_orphan(const cJSON *container) {
    struct span owner = span_of(containers_label(container, LABEL_OWNER));
    struct span digits;
    uint64_t pid;
    if (text_split(&owner, ' ', &digits) && text_to_uint(digits, INT32_MAX, &pid) && pid > 0 &&
        span_is(owner, platform_process_space()) && kill((pid_t)pid, 0) < 0 && errno == ESRCH)
        return true;
    return is_in_state(container, "created") &&
           time(NULL) - jtree_number(container, "Created") > UNSTARTED_MAX_S;
}

void containers_sweep(const struct engine *engine) {
    AUTO_JTREE cJSON *list = NULL;
    struct error ignored;
    if (containers_list(engine, &list, &ignored) < 0)
        return;
    const cJSON *container;
    cJSON_ArrayForEach(container, list) {
        if (!containers_is_orphan(container))
            continue;
        /* A running orphan is ending already, unless an engine restart hid the hang-up from it. */
        if (is_in_state(container, "running"))
            (void)containers_terminate(engine, jtree_text(container, "Id"), &ignored);
        else
            (void)containers_remove(engine, jtree_text(container, "Id"), false, &ignored);
    }
}
