/* A YAML or JSON document, bounded in depth, with errors that give the file and line. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/span.h"

struct yaml_file {
    const char *path;
    yaml_document_t document;
    bool loaded;
    size_t steps; /* spent on comparing keys, which aliases and merges can multiply */
};

int yaml_file_parse(struct yaml_file *file, const char *path, struct span text, struct error *err);
void yaml_file_free(struct yaml_file *file);

/* Puts "PATH:LINE: " before the message in `err`, and returns -1. */
int yaml_file_blame(const struct yaml_file *file, const yaml_node_t *node, struct error *err);

/* A scalar's text. NULL for any other node, and for text with a NUL in it. */
const char *yaml_text(const yaml_node_t *node);
/* Whether it is "", "~" or "null", unquoted. */
bool yaml_is_null(const yaml_node_t *node);

typedef int (*yaml_visitor)(void *context, const yaml_node_t *key, const yaml_node_t *value,
                            struct error *err);
/* Visits a mapping's pairs; null counts as an empty one. Every key is text and is there once.
 * Merge keys (<<) are followed. `what` names the mapping in messages. */
int yaml_file_each(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                   yaml_visitor visit, void *context, struct error *err);
