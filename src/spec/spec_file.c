#include "spec/spec_file.h"

#include <stdio.h>

#include "base/text.h"
#include "spec/options.h"
#include "spec/yaml_file.h"

#define EXPANDED_MAX_BYTES (4 * MIB) /* aliases can make a small file say a great deal */
#define CHOICE_COST_BYTES 128
#define KEY_MAX_BYTES 96

struct spec_reading {
    struct yaml_file yaml;
    const struct spec_file *file;
    struct specset *specset;
    size_t expanded_bytes;
    bool has_version;
    /* What is being read now. */
    enum entry_kind kind;
    struct entry *entry;
    const char *group; /* "limits" while inside that mapping, else NULL */
    const struct option *option;
};

static int add_choice(struct spec_reading *reader, const yaml_node_t *node, const char *text,
                      struct error *err) {
    reader->expanded_bytes += CHOICE_COST_BYTES + span_of(text).len;
    if (reader->expanded_bytes > EXPANDED_MAX_BYTES) {
        error_format(err, "the file expands to more than %zu MiB", EXPANDED_MAX_BYTES / MIB);
        return yaml_file_blame(&reader->yaml, node, err);
    }
    AUTO_FREE char *origin = text_format("%s:%zu: %s", reader->file->path,
                                         node->start_mark.line + 1, reader->option->key);
    return layer_add(&reader->entry->layer, reader->option, text, origin, reader->file->folder,
                     err);
}

static int wrong_shape(struct spec_reading *reader, const yaml_node_t *node, struct error *err) {
    static const char *const wanted[] = {
        [SHAPE_ONE] = "one value",
        [SHAPE_LIST] = "a list of plain values (quote one that holds \": \")",
        [SHAPE_MAP] = "`NAME: value` lines",
    };
    const char *key = reader->option->key;
    if (yaml_is_null(node))
        error_format(err, "%s lacks a value here; give one, or remove it (a lone ~ needs quotes)",
                     key);
    else if (node->type == YAML_SCALAR_NODE && yaml_text(node) == NULL)
        error_format(err, "%s holds a NUL character; remove it", key);
    else
        error_format(err, "%s takes %s", key, wanted[reader->option->shape]);
    return yaml_file_blame(&reader->yaml, node, err);
}

static bool is_key(const struct spec_reading *reader, const char *key) {
    return strcmp(reader->option->key, key) == 0;
}

/* Refuses values that cannot be meant as they stand: `workspace: $HOME` would make a folder of that
 * name, and a tool pattern with a space in it would match nothing. */
static int check_meaning(const struct spec_reading *reader, const char *text, struct error *err) {
    if (text[0] == '$' && (is_key(reader, "workspace") || is_key(reader, "mounts")))
        return error_set(err,
                         "variables are not expanded in '%s'; write ~ for your home folder, "
                         "or a path relative to this file",
                         text);
    if (span_starts(span_of(reader->option->key), "tools.") && strpbrk(text, " \n") != NULL)
        return error_set(err,
                         "'%s' reads as one pattern; write a list such as [a, b], or ? for a "
                         "space",
                         text);
    return 0;
}

static int read_scalar(struct spec_reading *reader, const yaml_node_t *node, struct error *err) {
    const char *text = yaml_text(node);
    if (text == NULL || yaml_is_null(node))
        return wrong_shape(reader, node, err);
    if (check_meaning(reader, text, err) < 0)
        return yaml_file_blame(&reader->yaml, node, err);
    return add_choice(reader, node, text, err);
}

/* One value stands for a list of one, unless it looks like a command line. */
static int read_list_of_one(struct spec_reading *reader, const yaml_node_t *node,
                            struct error *err) {
    const char *text = yaml_text(node);
    if (text == NULL || strchr(text, ' ') == NULL ||
        !(is_key(reader, "command") || (is_key(reader, "args") && text[0] == '-')))
        return read_scalar(reader, node, err);
    error_format(err, "%s is not split at spaces; write a list, such as [node, server.js]",
                 reader->option->key);
    return yaml_file_blame(&reader->yaml, node, err);
}

static int read_assignment(void *context, const yaml_node_t *key, const yaml_node_t *value,
                           struct error *err) {
    struct spec_reading *reader = context;
    if (yaml_is_null(value))
        return add_choice(reader, key, yaml_text(key), err);
    if (yaml_text(value) == NULL)
        return wrong_shape(reader, value, err);
    if (strchr(yaml_text(key), '=') != NULL)
        return wrong_shape(reader, key, err);
    if (span_starts(span_of(yaml_text(value)), "${") && text_ends(yaml_text(value), "}")) {
        error_format(err,
                     "variables are not expanded; to pass on one of yours, write `%s: null` "
                     "here, or `%s: env:VARIABLE` under secrets",
                     yaml_text(key), yaml_text(key));
        return yaml_file_blame(&reader->yaml, value, err);
    }
    AUTO_FREE char *text = text_format("%s=%s", yaml_text(key), yaml_text(value));
    return add_choice(reader, key, text, err);
}

static int read_assignments(struct spec_reading *reader, const yaml_node_t *node,
                            struct error *err) {
    size_t count = reader->entry->layer.len;
    if (yaml_file_each(&reader->yaml, node, "it", read_assignment, reader, err) < 0)
        return -1;
    return reader->entry->layer.len == count ? add_choice(reader, node, NULL, err) : 0;
}

static int read_value(struct spec_reading *reader, const yaml_node_t *node, struct error *err) {
    enum shape shape = reader->option->shape;
    if (shape == SHAPE_MAP && node->type == YAML_MAPPING_NODE)
        return read_assignments(reader, node, err);
    if (is_key(reader, "description") && yaml_is_null(node))
        return 0;
    if (shape != SHAPE_ONE && yaml_is_null(node))
        return add_choice(reader, node, NULL, err);
    if (shape == SHAPE_ONE)
        return read_scalar(reader, node, err);
    if (node->type != YAML_SEQUENCE_NODE)
        return read_list_of_one(reader, node, err);
    const yaml_node_item_t *item = node->data.sequence.items.start;
    if (item == node->data.sequence.items.top)
        return add_choice(reader, node, NULL, err);
    for (; item < node->data.sequence.items.top; item++)
        if (read_scalar(reader, yaml_document_get_node(&reader->yaml.document, *item), err) < 0)
            return -1;
    return 0;
}

static int unknown_key(struct spec_reading *reader, const yaml_node_t *key, const char *name,
                       struct error *err) {
    static const char *const from_compose[][2] = {
        {"image", "from"},      {"volumes", "mounts"},     {"environment", "env"},
        {"policies", "policy"}, {"entrypoint", "command"}, {"network_mode", "network"},
    };
    struct suggestion near = {.word = name};
    for (size_t i = 0; i < COUNT_OF(from_compose); i++)
        if (strcmp(name, from_compose[i][0]) == 0)
            near.best = from_compose[i][1];
    for (size_t i = 0; i < option_count; i++) {
        AUTO_BUF struct buf group = {0};
        struct suggestion near_group = {.word = name};
        buf_add(&group, options[i].key, strcspn(options[i].key, "."));
        suggestion_consider(&near_group, buf_str(&group));
        suggestion_consider(&near, options[i].key);
        if (near.best == NULL && near_group.best != NULL)
            near = (struct suggestion){name, options[i].key, near_group.distance};
        if (span_is(span_of(options[i].flag), name) && name[0] != '\0')
            near = (struct suggestion){name, options[i].key, 0};
    }
    if (near.best != NULL)
        error_format(err, "unknown key '%s'; did you mean '%s'?", name, near.best);
    else
        error_format(err, "unknown key '%s'; docs/spec.md lists the keys", name);
    return yaml_file_blame(&reader->yaml, key, err);
}

static int read_option(struct spec_reading *reader, const struct option *option,
                       const yaml_node_t *key, const yaml_node_t *value, struct error *err) {
    if (layer_find(&reader->entry->layer, option->key) != NULL) {
        error_format(err, "'%s' is given twice; keep one", option->key);
        return yaml_file_blame(&reader->yaml, key, err);
    }
    if (option->is_for_servers && reader->kind == ENTRY_POLICY) {
        error_format(err, "a policy cannot set '%s'; put it in a server's entry", option->key);
        return yaml_file_blame(&reader->yaml, key, err);
    }
    reader->option = option;
    return read_value(reader, value, err);
}

/* Whether it is what some options' keys have before their dot, such as "limits". */
static bool is_group(const char *name) {
    for (size_t i = 0; i < option_count; i++)
        if (span_starts(span_of(options[i].key), name) && options[i].key[strlen(name)] == '.')
            return true;
    return false;
}

/* Reads a key of an entry, or of a group in one. */
static int read_key(void *context, const yaml_node_t *key, const yaml_node_t *value,
                    struct error *err) {
    struct spec_reading *reader = context;
    const char *group = reader->group;
    char name[KEY_MAX_BYTES];
    snprintf(name, sizeof name, "%s%s%s", group ? group : "", group ? "." : "", yaml_text(key));
    const struct option *option = option_find(name);
    if (option != NULL)
        return read_option(reader, option, key, value, err);
    if (group != NULL || !is_group(name))
        return unknown_key(reader, key, name, err);
    reader->group = yaml_text(key);
    int result = yaml_file_each(&reader->yaml, value, name, read_key, reader, err);
    reader->group = NULL;
    return result;
}

static int read_entry(void *context, const yaml_node_t *key, const yaml_node_t *value,
                      struct error *err) {
    struct spec_reading *reader = context;
    reader->entry =
        specset_add(reader->specset, reader->kind, yaml_text(key), reader->file->tier, err);
    if (reader->entry == NULL)
        return yaml_file_blame(&reader->yaml, key, err);
    reader->entry->origin = text_format("%s:%zu", reader->file->path, key->start_mark.line + 1);
    return yaml_file_each(&reader->yaml, value, yaml_text(key), read_key, reader, err);
}

static bool is_section(const char *name) {
    return strcmp(name, "servers") == 0 || strcmp(name, "policies") == 0;
}

static int read_section(void *context, const yaml_node_t *key, const yaml_node_t *value,
                        struct error *err) {
    struct spec_reading *reader = context;
    const char *name = yaml_text(key);
    if (!is_section(name))
        return 0;
    reader->kind = strcmp(name, "servers") == 0 ? ENTRY_SERVER : ENTRY_POLICY;
    return yaml_file_each(&reader->yaml, value, name, read_entry, reader, err);
}

/* Keys that begin with x- are places for anchors, and $schema is for editors. */
static int check_section(void *context, const yaml_node_t *key, const yaml_node_t *value,
                         struct error *err) {
    (void)value;
    static const char *const known[] = {"version", "servers", "policies", "$schema"};
    struct spec_reading *reader = context;
    struct suggestion near = {.word = yaml_text(key)};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(near.word, known[i]) == 0 || span_starts(span_of(near.word), "x-"))
            return 0;
        suggestion_consider(&near, known[i]);
    }
    if (strcmp(near.word, "mcpServers") == 0)
        error_format(err, "this is an AI client's config, not a spec; see `mcp-box help adopt`");
    else if (near.best != NULL)
        error_format(err, "unknown key '%s'; did you mean '%s'?", near.word, near.best);
    else
        error_format(err, "unknown key '%s'; the top level has version, servers and policies",
                     near.word);
    return yaml_file_blame(&reader->yaml, key, err);
}

static int read_version(void *context, const yaml_node_t *key, const yaml_node_t *value,
                        struct error *err) {
    struct spec_reading *reader = context;
    if (strcmp(yaml_text(key), "version") != 0)
        return 0;
    reader->has_version = true;
    struct span version = span_of(yaml_text(value));
    if (span_is(version, SPEC_FILE_VERSION) || span_is(version, SPEC_FILE_VERSION ".0"))
        return 0;
    error_format(err,
                 "this mcp-box reads `version: " SPEC_FILE_VERSION "`; write that, or upgrade");
    return yaml_file_blame(&reader->yaml, value, err);
}

/* The version is checked before the keys, since a file of a later version may have other keys. */
static int read_document(struct spec_reading *reader, struct error *err) {
    const yaml_node_t *root = yaml_document_get_root_node(&reader->yaml.document);
    if (root == NULL || yaml_is_null(root))
        return 0;
    if (yaml_file_each(&reader->yaml, root, "the file", read_version, reader, err) < 0)
        return -1;
    if (yaml_file_each(&reader->yaml, root, "the file", check_section, reader, err) < 0)
        return -1;
    if (reader->has_version)
        return yaml_file_each(&reader->yaml, root, "the file", read_section, reader, err);
    error_format(err, "add `version: " SPEC_FILE_VERSION "` at the top");
    return yaml_file_blame(&reader->yaml, root, err);
}

int spec_file_read(struct specset *specset, const struct spec_file *file, struct error *err) {
    struct spec_reading reader = {.file = file, .specset = specset};
    int result = yaml_file_parse(&reader.yaml, file->path, file->text, err);
    if (result == 0)
        result = read_document(&reader, err);
    yaml_file_free(&reader.yaml);
    return result;
}
