/* A YAML text as libyaml reads it, with the place of every value. */
#pragma once

#include "confedit/layout.h"

#define YAML_TREE_MAX_BYTES MIB

enum yaml_value_kind {
    YAML_VALUE_SCALAR,
    YAML_VALUE_ALIAS,
    YAML_VALUE_MAPPING,
    YAML_VALUE_LIST,
};

struct yaml_value {
    enum yaml_value_kind kind;
    bool is_block;             /* a mapping or a list that is laid out in lines, not in brackets */
    struct span text;          /* with its anchor and tag, but no blanks or comment behind it */
    const char *dash;          /* the first one of a list in lines */
    struct buf json;           /* with aliases and merge keys followed */
    char *anchor;              /* NULL if it has none */
    size_t len;                /* of `parts` */
    struct yaml_value **parts; /* a list's items; a mapping's keys, each followed by its value */
};

#define AUTO_YAML_VALUE AUTO(yaml_value_drop)

/* Sets `top` to the text's one mapping, or to NULL if it has only blanks and comments. The caller
 * drops it, also after a failure. */
int yaml_tree_parse(struct span text, struct yaml_value **top, struct error *err);
void yaml_value_drop(struct yaml_value **value);
