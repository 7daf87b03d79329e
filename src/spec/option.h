/* An option is something that can be set on a server: a row of the table in options.c. A
 * choice is an option with a value, from a spec file or a flag. */
#pragma once

#include "spec/grant.h"

struct choice {
    const struct option *option;
    char *text;    /* NULL for an empty list */
    char *origin;  /* for messages: "--mount", or "FILE:LINE: mounts" */
    char *base;    /* where relative paths start; NULL for the current folder */
    bool is_first; /* of its list, in this layer */
};

/* Applies one value, or one item of a list. */
typedef int setter(struct spec *spec, const struct choice *choice, struct error *err);
/* Applies an empty list, which takes back what earlier layers gave under the same key. */
typedef void clearer(struct spec *spec, const struct choice *choice);
/* The choice's text in a form that means the same from any folder; the caller frees it. */
typedef char *absolutizer(const struct choice *choice, struct error *err);
/* Fails if the option, once applied, does not suit this kind of source. */
typedef int source_check(const struct source *source, const char *origin, struct error *err);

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

    bool grants_when_off;   /* for a switch that turns a guard on */
    bool yields_to_ceiling; /* a ceiling lowers what it grants, and does not refuse it */
    /* Every row says what the option lets a server do, or GRANT_NOTHING. Rows may share a kind if
     * they fill the same part of the spec. */
    enum grant_kind grants;
    enum ceiling ceiling; /* the one that this switch turns on */

    /* Unset for `from` and `policy`, which choose the layers and so are read before any applies. */
    setter *apply;
    /* What an empty list does to the earlier layers' items. Unset for a list of limits, such as
     * `tools.deny`, which nothing takes back. */
    clearer *clear;
    /* Unset if the option's text already means the same from any folder. */
    absolutizer *absolutize;
    /* Set for just the options that change the image, which resolve_source applies too. */
    source_check *check_source;
    size_t field; /* the offset in struct spec, for the functions that several rows share */
};
