#include "spec/reader.h"

#include <stdio.h>

#include "base/text.h"
#include "spec/options.h"
#include "spec/yaml_file.h"

#define EXPANDED_MAX_BYTES (4 * MIB) /* aliases can make a small file say a great deal */
#define SETTING_COST_BYTES 128
#define KEY_MAX_BYTES 96

struct reader {
    struct yaml_file yaml;
    const struct spec_file *file;
    struct catalog *catalog;
    size_t expanded_bytes;
    bool has_version;
    /* Where we are. */
    enum entry_kind kind;
    struct entry *entry;
    const char *group; /* "limits" while inside that mapping, else NULL */
    const struct option *option;
};

static int add_setting(struct reader *reader, const yaml_node_t *node, const char *text,
                       struct error *err) {
    reader->expanded_bytes += SETTING_COST_BYTES + span_of(text).len;
    if (reader->expanded_bytes > EXPANDED_MAX_BYTES) {
        error_format(err, "the file expands to more than %zu MiB", EXPANDED_MAX_BYTES / MIB);
        return yaml_file_blame(&reader->yaml, node, err);
    }
    AUTO_FREE char *origin = text_format("%s:%zu: %s", reader->file->path,
                                         node->start_mark.line + 1, reader->option->key);
    if (origin == NULL)
        return error_no_memory(err);
    return layer_add(&reader->entry->layer, reader->option, text, origin, reader->file->folder,
                     err);
}

static int wrong_shape(struct reader *reader, const yaml_node_t *node, struct error *err) {
    static const char *const wanted[] = {
        [SHAPE_ONE] = "one value",
        [SHAPE_LIST] = "a list of plain values (quote one that holds \": \")",
        [SHAPE_MAP] = "`NAME: value` lines",
    };
    error_format(err, "%s takes %s", reader->option->key, wanted[reader->option->shape]);
    return yaml_file_blame(&reader->yaml, node, err);
}

static int read_scalar(struct reader *reader, const yaml_node_t *node, struct error *err) {
    const char *text = yaml_text(node);
    if (text == NULL || yaml_is_null(node))
        return wrong_shape(reader, node, err);
    return add_setting(reader, node, text, err);
}

static int read_assignment(void *context, const yaml_node_t *key, const yaml_node_t *value,
                           struct error *err) {
    struct reader *reader = context;
    if (yaml_is_null(value))
        return add_setting(reader, key, yaml_text(key), err);
    if (yaml_text(value) == NULL)
        return wrong_shape(reader, value, err);
    AUTO_FREE char *text = text_format("%s=%s", yaml_text(key), yaml_text(value));
    return text != NULL ? add_setting(reader, key, text, err) : error_no_memory(err);
}

static int read_value(struct reader *reader, const yaml_node_t *node, struct error *err) {
    enum shape shape = reader->option->shape;
    if (shape == SHAPE_MAP && node->type == YAML_MAPPING_NODE)
        return yaml_file_each(&reader->yaml, node, "it", read_assignment, reader, err);
    if (shape != SHAPE_ONE && yaml_is_null(node))
        return add_setting(reader, node, NULL, err);
    if (shape == SHAPE_ONE || node->type != YAML_SEQUENCE_NODE)
        return read_scalar(reader, node, err);
    const yaml_node_item_t *item = node->data.sequence.items.start;
    if (item == node->data.sequence.items.top)
        return add_setting(reader, node, NULL, err);
    for (; item < node->data.sequence.items.top; item++)
        if (read_scalar(reader, yaml_document_get_node(&reader->yaml.document, *item), err) < 0)
            return -1;
    return 0;
}

static int unknown_key(struct reader *reader, const yaml_node_t *key, const char *name,
                       struct error *err) {
    struct suggestion near = {.word = name};
    for (size_t i = 0; i < option_count; i++) {
        suggestion_consider(&near, options[i].key);
        if (span_is(span_of(options[i].flag), name) && name[0] != '\0')
            near = (struct suggestion){name, options[i].key, 0};
    }
    if (near.best != NULL)
        error_format(err, "unknown key '%s'; did you mean '%s'?", name, near.best);
    else
        error_format(err, "unknown key '%s'; docs/spec.md lists the keys", name);
    return yaml_file_blame(&reader->yaml, key, err);
}

static int read_setting(void *context, const yaml_node_t *key, const yaml_node_t *value,
                        struct error *err) {
    struct reader *reader = context;
    const char *group = reader->group;
    char name[KEY_MAX_BYTES];
    snprintf(name, sizeof name, "%s%s%s", group ? group : "", group ? "." : "", yaml_text(key));
    for (size_t i = 0; i < option_count; i++) {
        reader->option = &options[i];
        struct span known = span_of(options[i].key);
        if (span_is(known, name) && layer_find(&reader->entry->layer, name) != NULL) {
            error_format(err, "'%s' is given twice; keep one", name);
            return yaml_file_blame(&reader->yaml, key, err);
        }
        if (span_is(known, name) && options[i].is_for_servers && reader->kind == ENTRY_POLICY) {
            error_format(err, "a policy cannot set '%s'; put it in a server's entry", name);
            return yaml_file_blame(&reader->yaml, key, err);
        }
        if (span_is(known, name))
            return read_value(reader, value, err);
        if (group == NULL && span_starts(known, name) && known.ptr[strlen(name)] == '.') {
            reader->group = yaml_text(key);
            int result = yaml_file_each(&reader->yaml, value, name, read_setting, reader, err);
            reader->group = NULL;
            return result;
        }
    }
    return unknown_key(reader, key, name, err);
}

static int read_entry(void *context, const yaml_node_t *key, const yaml_node_t *value,
                      struct error *err) {
    struct reader *reader = context;
    reader->entry =
        catalog_add(reader->catalog, reader->kind, yaml_text(key), reader->file->tier, err);
    if (reader->entry == NULL)
        return yaml_file_blame(&reader->yaml, key, err);
    return yaml_file_each(&reader->yaml, value, yaml_text(key), read_setting, reader, err);
}

static int read_section(void *context, const yaml_node_t *key, const yaml_node_t *value,
                        struct error *err) {
    struct reader *reader = context;
    const char *name = yaml_text(key);
    if (strcmp(name, "version") == 0)
        return 0;
    if (strcmp(name, "servers") != 0 && strcmp(name, "policies") != 0) {
        error_format(err, "unknown key '%s'; the top level has version, servers and policies",
                     name);
        return yaml_file_blame(&reader->yaml, key, err);
    }
    reader->kind = strcmp(name, "servers") == 0 ? ENTRY_SERVER : ENTRY_POLICY;
    return yaml_file_each(&reader->yaml, value, name, read_entry, reader, err);
}

static int read_version(void *context, const yaml_node_t *key, const yaml_node_t *value,
                        struct error *err) {
    struct reader *reader = context;
    if (strcmp(yaml_text(key), "version") != 0)
        return 0;
    reader->has_version = true;
    if (span_is(span_of(yaml_text(value)), SPEC_FILE_VERSION))
        return 0;
    error_format(err,
                 "this mcp-box reads `version: " SPEC_FILE_VERSION "`; write that, or upgrade");
    return yaml_file_blame(&reader->yaml, value, err);
}

static int read_document(struct reader *reader, struct error *err) {
    const yaml_node_t *root = yaml_document_get_root_node(&reader->yaml.document);
    if (root == NULL || yaml_is_null(root))
        return 0;
    if (yaml_file_each(&reader->yaml, root, "the file", read_version, reader, err) < 0)
        return -1;
    if (!reader->has_version)
        return error_set(err, "%s: add the line `version: " SPEC_FILE_VERSION "` at the top",
                         reader->file->path);
    return yaml_file_each(&reader->yaml, root, "the file", read_section, reader, err);
}

int reader_read(struct catalog *catalog, const struct spec_file *file, struct error *err) {
    struct reader reader = {.file = file, .catalog = catalog};
    int result = yaml_file_parse(&reader.yaml, file->path, file->text, err);
    if (result == 0)
        result = read_document(&reader, err);
    yaml_file_free(&reader.yaml);
    return result;
}
