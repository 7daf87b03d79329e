#include "spec/yaml_file.h"

#define DEPTH_MAX 16 /* libyaml takes quadratic time on deep nesting */
#define KEYS_MAX 1024

static int syntax_error(const char *path, const yaml_parser_t *parser, struct error *err) {
    const char *problem = parser->problem != NULL ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return error_set(err, "%s: %s at byte %zu; save the file as UTF-8", path, problem,
                         parser->problem_offset);
    return error_set(err, "%s:%zu: not valid YAML: %s%s%s", path, parser->problem_mark.line + 1,
                     problem, parser->context != NULL ? " " : "",
                     parser->context != NULL ? parser->context : "");
}

static int check_outline(yaml_parser_t *parser, struct yaml_file *file, struct error *err) {
    int depth = 0;
    int documents = 0;
    for (;;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return syntax_error(file->path, parser, err);
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (depth > DEPTH_MAX)
            return error_set(err, "%s:%zu: nested more than %d deep", file->path, line, DEPTH_MAX);
        if (documents > 1)
            return error_set(err, "%s:%zu: a second document starts here; keep to one", file->path,
                             line);
        if (type == YAML_STREAM_END_EVENT)
            return 0;
    }
}

static int load(yaml_parser_t *parser, struct yaml_file *file, struct error *err) {
    file->loaded = yaml_parser_load(parser, &file->document) != 0;
    return file->loaded ? 0 : syntax_error(file->path, parser, err);
}

static int run_pass(int (*pass)(yaml_parser_t *, struct yaml_file *, struct error *),
                    struct yaml_file *file, struct span text, struct error *err) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return error_no_memory(err);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.ptr, text.len);
    int result = pass(&parser, file, err);
    yaml_parser_delete(&parser);
    return result;
}

int yaml_file_parse(struct yaml_file *file, const char *path, struct span text, struct error *err) {
    *file = (struct yaml_file){.path = path};
    return run_pass(check_outline, file, text, err) < 0 ? -1 : run_pass(load, file, text, err);
}

void yaml_file_free(struct yaml_file *file) {
    if (file->loaded)
        yaml_document_delete(&file->document);
    file->loaded = false;
}

int yaml_file_blame(const struct yaml_file *file, const yaml_node_t *node, struct error *err) {
    return error_wrap(err, "%s:%zu", file->path, node->start_mark.line + 1);
}

const char *yaml_text(const yaml_node_t *node) {
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

bool yaml_is_null(const yaml_node_t *node) {
    const char *text = yaml_text(node);
    return text != NULL && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (text[0] == '\0' || strcmp(text, "~") == 0 || strcmp(text, "null") == 0);
}

static int check_key(struct yaml_file *file, const yaml_node_pair_t *first,
                     const yaml_node_pair_t *pair, struct error *err) {
    const char *name = yaml_text(yaml_document_get_node(&file->document, pair->key));
    if (name == NULL)
        return error_set(err, "a key has to be plain text");
    if (pair - first >= KEYS_MAX)
        return error_set(err, "more than %d keys", KEYS_MAX);
    for (; first < pair; first++) {
        const yaml_node_t *earlier = yaml_document_get_node(&file->document, first->key);
        if (span_is(span_of(yaml_text(earlier)), name))
            return error_set(err, "'%s' is also on line %zu; keep one", name,
                             earlier->start_mark.line + 1);
    }
    return 0;
}

int yaml_file_each(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                   yaml_visitor visit, void *context, struct error *err) {
    if (yaml_is_null(mapping))
        return 0;
    if (mapping->type != YAML_MAPPING_NODE) {
        error_format(err, "%s has to hold `key: value` lines", what);
        return yaml_file_blame(file, mapping, err);
    }
    const yaml_node_pair_t *first = mapping->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = first; pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&file->document, pair->key);
        if (check_key(file, first, pair, err) < 0)
            return yaml_file_blame(file, key, err);
        if (visit(context, key, yaml_document_get_node(&file->document, pair->value), err) < 0)
            return -1;
    }
    return 0;
}
