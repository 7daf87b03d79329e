#include "confedit/yaml_tree.h"

#include <strings.h>
#include <yaml.h>

#include "base/json_build.h"
#include "base/text.h"

/* Keys and anchors are looked up in lists, and an alias can double the size at each level. */
#define DEPTH_MAX 32
#define VALUES_MAX 20000
#define ANCHORS_MAX 1024
#define KEYS_PER_MAPPING_MAX 1024
#define JSON_BUDGET_BYTES (16 * MIB)
#define MERGE_BUDGET_BYTES (256 * MIB) /* read while looking for the keys that a merge repeats */

struct reader {
    struct span text; /* without a byte order mark */
    yaml_parser_t parser;
    yaml_event_t event;
    size_t characters; /* before `at`; libyaml's marks count those, not bytes */
    const char *at;
    const struct yaml_value *anchored[ANCHORS_MAX];
    size_t anchored_len;
    size_t value_count;
    size_t json_bytes;
    size_t merge_bytes;
    struct error *err;
};

static void reader_free(struct reader *reader) {
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

void yaml_value_drop(struct yaml_value **value) {
    if (*value == NULL)
        return;
    for (size_t i = 0; i < (*value)->len; i++)
        yaml_value_drop(&(*value)->parts[i]);
    buf_free(&(*value)->json);
    free((*value)->parts);
    free((*value)->anchor);
    free(*value);
    *value = NULL;
}

static bool continues_a_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static const char *place_of(struct reader *reader, yaml_mark_t mark) {
    const char *end = span_end(reader->text);
    for (; reader->characters < mark.index && reader->at < end; reader->characters++)
        do
            reader->at++;
        while (reader->at < end && continues_a_character(*reader->at));
    for (; reader->characters > mark.index; reader->characters--)
        do
            reader->at--;
        while (reader->at > reader->text.ptr && continues_a_character(*reader->at));
    return reader->at;
}

static int blame(const struct reader *reader, const char *at, const char *problem) {
    return scan_blame(&(struct scan){.at = at, .problem = problem}, reader->text, reader->err);
}

static int blame_event(struct reader *reader, const char *problem) {
    return blame(reader, place_of(reader, reader->event.start_mark), problem);
}

static int next_event(struct reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (parser->error == YAML_READER_ERROR)
        return blame(reader, span_skip(reader->text, parser->problem_offset).ptr,
                     "there is a control character, or it is not UTF-8");
    const char *at = place_of(reader, parser->problem_mark);
    if (at < span_end(reader->text) && *at == '\t')
        return blame(reader, at, "YAML is indented with spaces, not tabs");
    return blame(reader, at, parser->problem != NULL ? parser->problem : "out of memory");
}

/* A number that JSON spells otherwise stays text, which is how an argument is meant. */
static void put_scalar(const yaml_event_t *event, struct buf *json) {
    const char *word = (const char *)event->data.scalar.value;
    struct span text = {word, event->data.scalar.length};
    struct span number;
    bool is_plain = event->data.scalar.plain_implicit && event->data.scalar.tag == NULL;
    if (is_plain && (text.len == 0 || span_is(text, "~") || strcasecmp(word, "null") == 0))
        buf_add_str(json, "null");
    else if (is_plain && strcasecmp(word, "true") == 0)
        buf_add_str(json, "true");
    else if (is_plain && strcasecmp(word, "false") == 0)
        buf_add_str(json, "false");
    else if (is_plain && json_parse(text, &number, NULL) == 0 && json_type(number) == JSON_NUMBER)
        buf_add_span(json, number);
    else
        json_put_string(json, text);
}

static int put_alias(struct reader *reader, struct buf *json) {
    for (size_t i = reader->anchored_len; i-- > 0;) {
        const struct yaml_value *value = reader->anchored[i];
        if (strcmp(value->anchor, (const char *)reader->event.data.alias.anchor) == 0) {
            buf_add_span(json, buf_view(&value->json));
            return 0;
        }
    }
    return blame_event(reader, "an alias names no anchor before it");
}

static bool is_merge_key(const struct yaml_value *key) {
    return span_is(key->text, "<<");
}

/* Whether the members that `json` has so far include one with this key. Equal keys are spelled
 * alike, as put_scalar wrote them all. */
static bool has_member(struct buf *json, struct span wanted) {
    struct span key;
    struct span value;
    bool is_found = false;
    json_build_finish(json);
    for (struct json_cursor at = json_members(buf_view(json)); json_next_member(&at, &key, &value);)
        is_found |= span_equals(key, wanted);
    buf_truncate(json, json->len - 1);
    buf_add_str(json, json->len > 1 ? "," : "");
    return is_found;
}

static int merge_mapping(struct reader *reader, struct yaml_value *mapping, struct span merged) {
    struct span key;
    struct span value;
    if (json_type(merged) != JSON_OBJECT)
        return blame(reader, mapping->text.ptr, "<< takes a mapping, or a list of those");
    for (struct json_cursor at = json_members(merged); json_next_member(&at, &key, &value);) {
        reader->merge_bytes += mapping->json.len;
        if (reader->merge_bytes > MERGE_BUDGET_BYTES)
            return blame(reader, mapping->text.ptr, "its aliases stand for too much");
        if (!has_member(&mapping->json, key))
            buf_printf(&mapping->json, "%.*s:%.*s,", SPAN_ARG(key), SPAN_ARG(value));
    }
    return 0;
}

/* A key that is there already wins. */
static int merge(struct reader *reader, struct yaml_value *mapping, struct span merged) {
    struct span item;
    if (json_type(merged) != JSON_ARRAY)
        return merge_mapping(reader, mapping, merged);
    for (struct json_cursor at = json_items(merged); json_next_item(&at, &item);)
        if (merge_mapping(reader, mapping, item) < 0)
            return -1;
    return 0;
}

/* Turns a key such as 1 or true into a string, and refuses one that is there already. */
static int check_key(struct reader *reader, const struct yaml_value *mapping, size_t index) {
    struct buf *json = &mapping->parts[index]->json;
    const char *at = mapping->parts[index]->text.ptr;
    enum json_type type = json_type(buf_view(json));
    if (type == JSON_OBJECT || type == JSON_ARRAY)
        return blame(reader, at, "a key is not plain text");
    if (index / 2 == KEYS_PER_MAPPING_MAX)
        return blame(reader, at, "a mapping has too many keys");
    if (type != JSON_STRING) {
        AUTO_FREE char *word = buf_take(json);
        json_put_str(json, word);
    }
    for (size_t i = 0; i < index; i += 2)
        if (span_equals(buf_view(&mapping->parts[i]->json), buf_view(json)))
            return blame(reader, at, "this key is there twice");
    return 0;
}

static int put_mapping(struct reader *reader, struct yaml_value *mapping) {
    struct span merged = SPAN_NONE;
    buf_add_char(&mapping->json, '{');
    for (size_t i = 0; i + 1 < mapping->len; i += 2) {
        const struct yaml_value *key = mapping->parts[i];
        struct span value = buf_view(&mapping->parts[i + 1]->json);
        if (check_key(reader, mapping, i) < 0)
            return -1;
        if (is_merge_key(key))
            merged = value;
        else
            buf_printf(&mapping->json, "%s:%.*s,", buf_str(&key->json), SPAN_ARG(value));
    }
    if (merged.ptr != NULL && merge(reader, mapping, merged) < 0)
        return -1;
    json_build_finish(&mapping->json);
    return 0;
}

static void put_list(struct yaml_value *list) {
    buf_add_char(&list->json, '[');
    for (size_t i = 0; i < list->len; i++)
        buf_printf(&list->json, "%s%s", i > 0 ? "," : "", buf_str(&list->parts[i]->json));
    buf_add_char(&list->json, ']');
}

static int read_value(struct reader *reader, struct yaml_value **out, int depth);

static int read_parts(struct reader *reader, struct yaml_value *value, int depth) {
    for (;;) {
        if (next_event(reader) < 0)
            return -1;
        yaml_event_type_t type = reader->event.type;
        if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (read_value(reader, ARRAY_ADD(value->parts, value->len), depth + 1) < 0)
            return -1;
    }
}

static int read_mapping(struct reader *reader, struct yaml_value *mapping, int depth) {
    mapping->kind = YAML_VALUE_MAPPING;
    mapping->is_block = reader->event.data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE;
    return read_parts(reader, mapping, depth) < 0 ? -1 : put_mapping(reader, mapping);
}

static int read_list(struct reader *reader, struct yaml_value *list, int depth) {
    list->kind = YAML_VALUE_LIST;
    list->is_block = reader->event.data.sequence_start.style == YAML_BLOCK_SEQUENCE_STYLE;
    /* The event ends behind the dash if the list is not indented, and else before it. */
    const char *end = place_of(reader, reader->event.end_mark);
    if (list->is_block)
        list->dash = end < span_end(reader->text) && *end == '-' ? end : end - 1;
    if (read_parts(reader, list, depth) < 0)
        return -1;
    put_list(list);
    return 0;
}

static const char *anchor_of(const yaml_event_t *event) {
    if (event->type == YAML_MAPPING_START_EVENT)
        return (const char *)event->data.mapping_start.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return event->type == YAML_SCALAR_EVENT ? (const char *)event->data.scalar.anchor : NULL;
}

static int read_by_kind(struct reader *reader, struct yaml_value *value, int depth) {
    switch (reader->event.type) {
    case YAML_MAPPING_START_EVENT:
        return read_mapping(reader, value, depth);
    case YAML_SEQUENCE_START_EVENT:
        return read_list(reader, value, depth);
    case YAML_ALIAS_EVENT:
        value->kind = YAML_VALUE_ALIAS;
        return put_alias(reader, &value->json);
    case YAML_SCALAR_EVENT:
        put_scalar(&reader->event, &value->json);
        return 0;
    default:
        return blame_event(reader, "a value is missing");
    }
}

/* libyaml ends what is laid out in lines at the next token, behind any comments. */
static void find_end(struct reader *reader, struct yaml_value *value) {
    const char *start = value->text.ptr;
    const char *end = value->is_block && value->len > 0
                          ? span_end(value->parts[value->len - 1]->text)
                          : place_of(reader, reader->event.end_mark);
    while (end > start && strchr(" \t\r\n", end[-1]) != NULL)
        end--;
    value->text = span_between(start, end > start ? end : start);
}

/* Reads the value that starts with the current event. */
static int read_value(struct reader *reader, struct yaml_value **out, int depth) {
    struct yaml_value *value = *out = NEW(struct yaml_value);
    value->json.secret = true;
    value->text.ptr = place_of(reader, reader->event.start_mark);
    if (depth == DEPTH_MAX || ++reader->value_count > VALUES_MAX)
        return blame_event(reader, "there are too many values, or the nesting is too deep");
    if (anchor_of(&reader->event) != NULL)
        value->anchor = text_copy(span_of(anchor_of(&reader->event)));
    if (read_by_kind(reader, value, depth) < 0)
        return -1;
    find_end(reader, value);
    reader->json_bytes += value->json.len;
    if (reader->json_bytes > JSON_BUDGET_BYTES)
        return blame(reader, value->text.ptr, "its aliases stand for too much");
    if (value->anchor != NULL && reader->anchored_len == ANCHORS_MAX)
        return blame(reader, value->text.ptr, "there are too many anchors");
    if (value->anchor != NULL)
        reader->anchored[reader->anchored_len++] = value;
    return 0;
}

/* Reads the document that starts with the current event. One with nothing in it is passed over. */
static int read_document(struct reader *reader, struct yaml_value **top) {
    if (next_event(reader) < 0)
        return -1;
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_SCALAR_EVENT && event->start_mark.index == event->end_mark.index)
        return 0;
    if (*top != NULL)
        return blame_event(reader, "this is a second document");
    if (event->type != YAML_MAPPING_START_EVENT)
        return blame_event(reader, "the file has to hold `key: value` lines");
    return read_value(reader, top, 0);
}

/* libyaml takes such a CR for a line end, which the editor would not. */
static int check_line_ends(const struct reader *reader) {
    const char *end = span_end(reader->text);
    for (const char *at = reader->text.ptr; at < end; at++)
        if (*at == '\r' && (at + 1 == end || at[1] != '\n'))
            return blame(reader, at, "a line ends in CR alone");
    return 0;
}

int yaml_tree_parse(struct span text, struct yaml_value **top, struct error *err) {
    *top = NULL;
    if (text.len > YAML_TREE_MAX_BYTES)
        return error_set(err, "it is over 1 MiB, the most for YAML");
    text = text.ptr != NULL ? text_without_bom(text) : span_of("");
    AUTO(reader_free) struct reader reader = {.text = text, .at = text.ptr, .err = err};
    if (check_line_ends(&reader) < 0)
        return -1;
    if (!yaml_parser_initialize(&reader.parser))
        return error_no_memory(err);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text.ptr, text.len);
    while (reader.event.type != YAML_STREAM_END_EVENT) {
        if (next_event(&reader) < 0)
            return -1;
        if (reader.event.type == YAML_DOCUMENT_START_EVENT && read_document(&reader, top) < 0)
            return -1;
    }
    /* Aliases can nest a value deeper than the text does. */
    struct span json;
    return *top != NULL ? json_parse(buf_view(&(*top)->json), &json, err) : 0;
}
