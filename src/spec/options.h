/* The one table of what can be set on a server. It drives the spec file's keys, the command
 * line's flags, help, and the arguments that `config` prints. */
#pragma once

#include "spec/layer.h"

enum shape {
    SHAPE_ONE,
    SHAPE_LIST, /* a repeatable flag; a list or a single value in a file */
    SHAPE_MAP,  /* the same, with NAME=VALUE items that a file may give as a mapping */
};

struct option {
    const char *key;   /* in a spec file; "limits.memory" is `memory` inside `limits` */
    const char *flag;  /* without the dashes; NULL if there is none */
    const char *value; /* the value's name in help; NULL for a switch, whose text is "true" */
    const char *help;
    enum shape shape;
    char letter;         /* the short flag, or 0 */
    bool is_for_servers; /* a policy cannot set it */
    int (*apply)(struct spec *spec, const struct setting *setting, struct error *err);
    /* What an empty list does to the earlier layers' items. Unset for a list of limits, such as
     * `tools.deny`, which nothing takes back. */
    void (*clear)(struct spec *spec);
    /* The setting's text in a form that means the same from any folder; the caller frees it.
     * Leave unset if it already does. */
    char *(*anchor)(const struct setting *setting, struct error *err);
};

extern const struct option options[];
extern const size_t option_count;
