#include "cli/verb.h"

#include "base/text.h"

/* clang-format off */
const struct verb *const verbs[] = {
    &verb_run,
    &verb_serve,
    &verb_config,
    &verb_list,
    &verb_tools,
    &verb_call,
    &verb_check,
    &verb_ps,
    &verb_logs,
    &verb_inspect,
    &verb_stop,
    &verb_diff,
    &verb_undo,
    &verb_build,
    &verb_prune,
    &verb_lock,
    &verb_trust,
    &verb_help,
    &verb_version,
    &verb_acquire,
    NULL,
};
/* clang-format on */

const struct verb *verb_find(const char *name, struct error *err) {
    struct suggestion near = {.word = name};
    for (const struct verb *const *verb = verbs; *verb != NULL; verb++) {
        if (strcmp((*verb)->name, name) == 0)
            return *verb;
        if ((*verb)->summary != NULL)
            suggestion_consider(&near, (*verb)->name);
    }
    if (near.best != NULL)
        error_format(err, "unknown verb '%s'; did you mean '%s'?", name, near.best);
    else
        error_format(err, "unknown verb '%s'; `mcp-box help` lists them", name);
    return NULL;
}
