#include "cli/verb.h"

#include "base/text.h"
#include "spec/options.h"

/* clang-format off */
const struct verb *const verbs[] = {
    &verb_adopt,
    &verb_config,
    &verb_tools,
    &verb_call,
    &verb_run,
    &verb_serve,

    &verb_ps,
    &verb_logs,
    &verb_inspect,
    &verb_check,
    &verb_diff,
    &verb_undo,
    &verb_dismiss,
    &verb_stop,

    &verb_allow,
    &verb_login,
    &verb_logout,
    &verb_trust,
    &verb_lock,

    &verb_doctor,
    &verb_list,
    &verb_build,
    &verb_rm,
    &verb_prune,
    &verb_completion,
    &verb_help,
    &verb_version,

    &verb_image_worker,
    &verb_complete,
    &verb_server,
    &verb_manual,
    NULL,
};
/* clang-format on */

const char *verb_heading(const struct verb *verb) {
    static const struct {
        const struct verb *first;
        const char *heading;
    } groups[] = {
        {&verb_adopt, "Start here"},
        {&verb_ps, "See what boxes do"},
        {&verb_allow, "Decide what servers may do"},
        {&verb_doctor, "Images and upkeep"},
    };
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (groups[i].first == verb)
            return groups[i].heading;
    return NULL;
}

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

bool verb_takes_option(const struct verb *verb, const struct option *option) {
    return option->flag != NULL &&
           (verb->takes_options || (verb->takes_image_options && option->check_source != NULL));
}

const char *verb_usage_ending(const struct verb *verb) {
    if (!verb->takes_options)
        return "";
    return verb->takes_only_options ? " [options]" : " [options] [-- WORDS]";
}

bool verb_flag_at(const struct verb *verb, size_t index, struct flag *flag) {
    bool takes_file_and_exec = verb->takes_options && !verb->takes_only_options;
    for (size_t i = 0; i < VERB_FLAGS_MAX && verb->flags[i].name != NULL; i++) {
        *flag = verb->flags[i];
        if (index-- == 0)
            return true;
    }
    for (size_t i = 0; verb->takes_http && i < ENDPOINT_FLAG_COUNT; i++) {
        const struct endpoint_flag_row *row = &endpoint_flags[i];
        *flag = (struct flag){row->name, row->value, row->help, 0};
        if (index-- == 0)
            return true;
    }
    *flag = flag_file;
    if ((takes_file_and_exec || verb->takes_file) && index-- == 0)
        return true;
    for (size_t i = 0; i < option_count; i++) {
        *flag =
            (struct flag){options[i].flag, options[i].value, options[i].help, options[i].letter};
        if (verb_takes_option(verb, &options[i]) && index-- == 0)
            return true;
    }
    *flag = (struct flag){"exec", NULL, "WORDS are a command, whatever the server", 0};
    return takes_file_and_exec && index == 0;
}
