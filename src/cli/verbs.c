#include "cli/verb.h"

#include "base/text.h"

const struct verb *const verbs[] = {
    &verb_run,   &verb_serve, &verb_config, &verb_list,    &verb_tools,   &verb_call,
    &verb_build, &verb_trust, &verb_help,   &verb_version, &verb_acquire, NULL,
};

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
