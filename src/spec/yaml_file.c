#include "spec/yaml_file.h"

#include <strings.h>

#include "base/text.h"
#include "spec/json_form.h"

/* libyaml takes quadratic time on deep nesting and on anchors, as we do on keys. */
#define DEPTH_MAX 16
#define ANCHORS_MAX 1024
#define KEYS_MAX 1024
#define KEY_MAX_BYTES 256
#define STEPS_MAX 4000000

#define MERGE_KEY "<<"
#define NO_BREAK_SPACE "\xC2\xA0"

static size_t line_at(struct span text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < min_size(offset, text.len); i++)
        line += text.ptr[i] == '\n';
    return line;
}

static struct span line_numbered(struct span text, size_t index) {
    struct span line = span_of("");
    for (size_t i = 0; i <= index && text_split(&text, '\n', &line); i++)
        continue;
    return line;
}

/* NULL if none is known. */
static const char *fix_for(const char *problem, const char *context, struct span text,
                           size_t index) {
    struct span line = line_numbered(text, index);
    if (span_starts(line, "```"))
        return "remove the ``` lines";
    if (strstr(text.ptr, ":" NO_BREAK_SPACE) != NULL ||
        strstr(text.ptr, "\n" NO_BREAK_SPACE) != NULL)
        return "the file has no-break spaces, as from a web page: replace them with spaces";
    if (strstr(problem, "alias") != NULL || strstr(context, "alias") != NULL)
        return "put quotes around a value that starts with *";
    if (strstr(problem, "tab") != NULL || span_starts(span_skip(line, strspn(line.ptr, " ")), "\t"))
        return "indent with spaces, not tabs";
    if (strstr(problem, "cannot start any token") != NULL)
        return "put quotes around a value that starts with @, % or `";
    if (strstr(problem, "mapping values") != NULL)
        return "check the indentation, and put quotes around a value that holds \": \"";
    return strstr(problem, "escape") != NULL ? "write \\\\ for a backslash" : NULL;
}

/* `text` ends in a NUL. */
static int syntax_error(const char *path, struct span text, const yaml_parser_t *parser,
                        struct error *err) {
    const char *problem = parser->problem != NULL ? parser->problem : "out of memory";
    const char *context = parser->context != NULL ? parser->context : "";
    if (parser->error == YAML_READER_ERROR)
        return error_set(err, "%s:%zu: %s; save the file as UTF-8", path,
                         line_at(text, parser->problem_offset), problem);
    size_t index = parser->problem_mark.line;
    error_format(err, "%s:%zu: not valid YAML or JSON: %s", path, index + 1, problem);
    if (context[0] != '\0')
        error_format(err, "%s %s from line %zu", error_text(err), context,
                     parser->context_mark.line + 1);
    const char *fix = fix_for(problem, context, text, index);
    return fix != NULL ? error_add_fix(err, "%s", fix) : -1;
}

struct event_counts {
    int depth;
    int anchors;
    int documents;
};

/* libyaml would read a value with a tag such as !include or !env as if the tag were not there, so
 * any tag but !!str is refused. */
static int check_node(struct event_counts *count, const yaml_char_t *anchor, const yaml_char_t *tag,
                      struct error *err) {
    if (anchor != NULL && ++count->anchors > ANCHORS_MAX)
        return error_set(err, "more than %d anchors", ANCHORS_MAX);
    if (tag != NULL && strcmp((const char *)tag, YAML_STR_TAG) != 0)
        return error_set(err,
                         "tags are not supported; put quotes around a value that starts with !");
    if (count->depth > DEPTH_MAX)
        return error_set(err, "nested more than %d deep", DEPTH_MAX);
    return count->documents > 1 ? error_set(err, "this is a second document; keep to one") : 0;
}

static int check_event(struct event_counts *count, const yaml_event_t *event, struct error *err) {
    switch (event->type) {
    case YAML_MAPPING_START_EVENT:
        count->depth++;
        return check_node(count, event->data.mapping_start.anchor, event->data.mapping_start.tag,
                          err);
    case YAML_SEQUENCE_START_EVENT:
        count->depth++;
        return check_node(count, event->data.sequence_start.anchor, event->data.sequence_start.tag,
                          err);
    case YAML_SCALAR_EVENT:
        if (count->depth == 0 && event->data.scalar.length == 0) /* as after a last "---" */
            return 0;
        return check_node(count, event->data.scalar.anchor, event->data.scalar.tag, err);
    default:
        count->depth -=
            event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT;
        count->documents += event->type == YAML_DOCUMENT_START_EVENT;
        return 0;
    }
}

static int check_bounds(yaml_parser_t *parser, struct yaml_file *file, struct span text,
                        struct error *err) {
    for (struct event_counts count = {0};;) {
        AUTO(yaml_event_delete) yaml_event_t event = {0};
        if (!yaml_parser_parse(parser, &event))
            return syntax_error(file->path, text, parser, err);
        if (check_event(&count, &event, err) < 0)
            return error_wrap(err, "%s:%zu", file->path, event.start_mark.line + 1);
        if (event.type == YAML_STREAM_END_EVENT)
            return 0;
    }
}

static int load(yaml_parser_t *parser, struct yaml_file *file, struct span text,
                struct error *err) {
    file->loaded = yaml_parser_load(parser, &file->document) != 0;
    return file->loaded ? 0 : syntax_error(file->path, text, parser, err);
}

static int run_pass(int (*pass)(yaml_parser_t *, struct yaml_file *, struct span, struct error *),
                    struct yaml_file *file, struct span text, struct error *err) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        out_of_memory();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.ptr, text.len);
    int result = pass(&parser, file, text, err);
    yaml_parser_delete(&parser);
    return result;
}

int yaml_file_parse(struct yaml_file *file, const char *path, struct span text, struct error *err) {
    *file = (struct yaml_file){.path = path};
    AUTO_BUF struct buf copy = {0};
    json_form_to_yaml(path, text, &copy);
    if (buf_check(&copy, err) < 0)
        return -1;
    text = (struct span){buf_str(&copy), copy.len};
    if (run_pass(check_bounds, file, text, err) < 0)
        return -1;
    return run_pass(load, file, text, err);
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

static bool yaml_is_unquoted(const yaml_node_t *node) {
    return yaml_text(node) != NULL && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

bool yaml_is_null(const yaml_node_t *node) {
    const char *text = yaml_text(node);
    return yaml_is_unquoted(node) &&
           (text[0] == '\0' || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

/* A mapping's pairs, and then those that it merges in. */
struct pairs {
    struct {
        const yaml_node_t *key;
        const yaml_node_t *value;
    } items[KEYS_MAX];
    size_t len;
};

static const yaml_node_t *node_at(struct yaml_file *file, int index) {
    return yaml_document_get_node(&file->document, index);
}

static int check_key(struct yaml_file *file, const yaml_node_pair_t *first,
                     const yaml_node_pair_t *pair, const struct pairs *pairs, struct error *err) {
    const char *name = yaml_text(node_at(file, pair->key));
    if (name == NULL || strlen(name) > KEY_MAX_BYTES)
        return error_set(err, "a key has to be plain text of at most %d bytes", KEY_MAX_BYTES);
    if (strstr(name, NO_BREAK_SPACE) != NULL)
        return error_set(err, "'%s' has a no-break space; replace it with a space", name);
    if (pairs->len == KEYS_MAX)
        return error_set(err, "more than %d keys", KEYS_MAX);
    file->steps += 1 + (size_t)(pair - first) + pairs->len;
    if (file->steps > STEPS_MAX)
        return error_set(err, "the file's aliases expand to too many keys");
    for (; first < pair; first++) {
        const yaml_node_t *earlier = node_at(file, first->key);
        if (strcmp(yaml_text(earlier), name) == 0)
            return error_set(err, "'%s' is also on line %zu; keep one", name,
                             earlier->start_mark.line + 1);
    }
    return 0;
}

static void add_unless_there(struct pairs *pairs, const yaml_node_t *key,
                             const yaml_node_t *value) {
    for (size_t i = 0; i < pairs->len; i++)
        if (strcmp(yaml_text(pairs->items[i].key), yaml_text(key)) == 0)
            return;
    pairs->items[pairs->len].key = key;
    pairs->items[pairs->len++].value = value;
}

static int collect(struct yaml_file *file, const yaml_node_t *mapping, int depth,
                   struct pairs *pairs, struct error *err);

/* Adds the pairs that a merge key brings in. A key that is there already wins, so in a list of
 * mappings the earlier one does. */
static int merge(struct yaml_file *file, const yaml_node_t *key, const yaml_node_t *value,
                 int depth, struct pairs *pairs, struct error *err) {
    bool is_list = value->type == YAML_SEQUENCE_NODE;
    const yaml_node_item_t *items = is_list ? value->data.sequence.items.start : NULL;
    size_t count = is_list ? (size_t)(value->data.sequence.items.top - items) : 1;
    for (size_t i = 0; i < count; i++) {
        const yaml_node_t *mapping = is_list ? node_at(file, items[i]) : value;
        if (mapping->type != YAML_MAPPING_NODE) {
            error_format(err, MERGE_KEY " takes an alias of a mapping, or a list of those");
            return yaml_file_blame(file, key, err);
        }
        file->steps++;
        if (depth == DEPTH_MAX || file->steps > STEPS_MAX) {
            error_format(err, MERGE_KEY " leads round in a circle, or through too many mappings");
            return yaml_file_blame(file, key, err);
        }
        if (collect(file, mapping, depth + 1, pairs, err) < 0)
            return -1;
    }
    return 0;
}

static int collect(struct yaml_file *file, const yaml_node_t *mapping, int depth,
                   struct pairs *pairs, struct error *err) {
    const yaml_node_pair_t *first = mapping->data.mapping.pairs.start;
    const yaml_node_pair_t *merging = NULL;
    for (const yaml_node_pair_t *pair = first; pair < mapping->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(file, pair->key);
        if (check_key(file, first, pair, pairs, err) < 0)
            return yaml_file_blame(file, key, err);
        if (yaml_is_unquoted(key) && strcmp(yaml_text(key), MERGE_KEY) == 0)
            merging = pair;
        else
            add_unless_there(pairs, key, node_at(file, pair->value));
    }
    if (merging == NULL)
        return 0;
    return merge(file, node_at(file, merging->key), node_at(file, merging->value), depth, pairs,
                 err);
}

int yaml_file_each(struct yaml_file *file, const yaml_node_t *mapping, const char *what,
                   yaml_visitor visit, void *context, struct error *err) {
    if (yaml_is_null(mapping))
        return 0;
    if (mapping->type != YAML_MAPPING_NODE) {
        error_format(err, "%s has to hold `key: value` lines", what);
        return yaml_file_blame(file, mapping, err);
    }
    struct pairs pairs;
    pairs.len = 0;
    if (collect(file, mapping, 0, &pairs, err) < 0)
        return -1;
    for (size_t i = 0; i < pairs.len; i++)
        if (visit(context, pairs.items[i].key, pairs.items[i].value, err) < 0)
            return -1;
    return 0;
}
