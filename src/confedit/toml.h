/* The TOML side of edit.h. It reads version 1.1, which includes 1.0, and writes 1.0. */
#pragma once

#include "base/strv.h"
#include "confedit/keys.h"
#include "confedit/layout.h"

int toml_read(struct span text, struct buf *json, struct error *err);
int toml_spelling(struct span text, struct keys keys, struct span *spelling, struct error *err);
int toml_set(struct span text, struct keys keys, struct span json, struct buf *out,
             struct error *err);
int toml_remove(struct span text, struct keys keys, struct buf *out, struct error *err);

/* The same, for keys that start with a list. A whole item can be added, but not replaced. */
int toml_list_spelling(struct span text, struct keys keys, struct span *spelling,
                       struct error *err);
int toml_list_set(struct span text, struct keys keys, struct span json, struct buf *out,
                  struct error *err);
int toml_list_remove(struct span text, struct keys keys, struct buf *out, struct error *err);

/* What the two editors share. */

void toml_put_value(struct buf *out, struct span json);
/* Writes a table for the end of the text, and returns where it goes. */
const char *toml_add_table(struct span text, struct keys keys, struct span json, struct buf *added);
/* Widens statements to whole lines; a table also by one empty line before it. */
struct span toml_lines_extent(struct span text, struct span lines, bool is_table);

/* For the editors, from the parser. */

enum toml_kind {
    TOML_HEADER,
    TOML_PAIR,
    TOML_INLINE_PAIR, /* inside braces */
};

struct toml_statement {
    enum toml_kind kind;
    struct strv path;   /* from the top of the file */
    size_t table_depth; /* how much of a pair's path its header or braces give */
    struct span whole;  /* with any comment behind it, but no line end */
    struct span value;
};

/* In the order of the text. Pairs inside arrays are left out. */
struct toml_statements {
    struct toml_statement *items;
    size_t len;
    struct span *array_items; /* of the arrays that are a line's value */
    size_t array_item_count;
};

/* `json` may be NULL. The caller frees the statements, also after a failure. */
int toml_parse(struct span text, struct toml_statements *statements, struct buf *json,
               struct error *err);
void toml_statements_free(struct toml_statements *statements);

/* For the parser: each takes one token and appends it as JSON. */
bool toml_string(struct scan *scan, bool may_span_lines, struct buf *json);
bool toml_word(struct scan *scan, struct buf *json);

#define TOML_BARE_KEY ALNUM "_-"
