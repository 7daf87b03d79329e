#include "cli/verb.h"

#include "audit/log_folder.h"
#include "base/clock.h"
#include "cli/boxes.h"
#include "launcher/docker/containers.h"
#include "os/say.h"
#include "wire/frame.h"

#define GRACE_MS (2 * STOP_GRACE_MS + 1000)
#define LIMIT_MS 30000
#define POLL_MS 50

static int choose(const struct invocation *call, const struct boxes *boxes, struct strv *chosen,
                  struct error *err) {
    if (call->operands.len == 0)
        strv_add_all(chosen, &boxes->ids);
    AUTO_STRV struct strv past = {0};
    for (size_t i = 0; i < call->operands.len; i++) {
        const char *prefix = call->operands.items[i];
        const char *id = log_folder_match(&boxes->ids, prefix, err);
        struct error ignored;
        if (id != NULL) {
            strv_add(chosen, id);
            continue;
        }
        strv_free(&past);
        if (log_folder_list(&past, &ignored) < 0 ||
            (id = log_folder_match(&past, prefix, &ignored)) == NULL || strv_has(&boxes->ids, id))
            return -1;
        say("%s has already ended", id);
    }
    return strv_check(chosen, err);
}

/* Asks each chosen box that is still there to end. Returns how many are, or -1. */
static int press(const struct engine *engine, const struct strv *chosen, bool force,
                 struct strv *asked, struct error *err) {
    AUTO_JTREE cJSON *containers = NULL;
    if (containers_list(engine, &containers, err) < 0)
        return -1;
    int left = 0;
    for (size_t i = 0; i < chosen->len; i++) {
        const char *id = chosen->items[i];
        const cJSON *container = containers_find(containers, id);
        left += container != NULL;
        if (container == NULL)
            continue;
        if (force || (!containers_is_running(container) && containers_is_orphan(container))) {
            if (containers_remove(engine, jtree_text(container, "Id"), true, err) < 0)
                return error_wrap(err, "cannot stop %s", id);
        } else if (containers_is_running(container) && !strv_has(asked, id)) {
            /* It may be ending already; if not, force follows. */
            (void)containers_terminate(engine, jtree_text(container, "Id"), err);
            strv_add(asked, id);
        }
    }
    return left;
}

static int run(const struct invocation *call, struct error *err) {
    if ((invocation_flag(call, "all") != NULL) == (call->operands.len > 0))
        return invocation_misuse(call->verb, "name the boxes to stop, or pass --all");
    AUTO_BOXES struct boxes boxes = {0};
    AUTO_STRV struct strv chosen = {0};
    AUTO_STRV struct strv asked = {0};
    if (boxes_load(&boxes, false, err) < 0 || choose(call, &boxes, &chosen, err) < 0)
        return -1;
    int64_t began = clock_ms();
    int left;
    while ((left = press(&boxes.engine, &chosen, clock_ms() - began > GRACE_MS, &asked, err)) > 0) {
        if (clock_ms() - began > LIMIT_MS)
            return error_set(err, "the engine has not removed %d of the boxes; restart it", left);
        clock_sleep_ms(POLL_MS);
    }
    for (size_t i = 0; left == 0 && i < chosen.len; i++)
        say("stopped %s", chosen.items[i]);
    return left;
}

const struct verb verb_stop = {
    .name = "stop",
    .operands = "ID... | --all",
    .summary = "End boxes",
    .details =
        "A server gets TERM, and KILL 3 s later. The start of an ID serves, if it is unique.",
    .max_operands = SIZE_MAX,
    .flags = {{"all", NULL, "Every box on the engine", 'a'}},
    .run = run,
};
