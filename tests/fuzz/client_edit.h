/* What every editor has to hold to, for any text that it reads. */
#pragma once

#include "confedit/edit.h"
#include "fuzz/fuzz.h"

/* An edit may be refused; one that is made leaves every other member as it was. */
static inline void edit_at(enum syntax syntax, struct span input, struct span before,
                           struct keys keys) {
    struct error err;
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf after = {0};
    buf_add_span(&text, input);
    bool was_there = keys_follow(before, keys).ptr != NULL;
    struct keys parent = {.names = {"a", "b"}, .len = keys.len - 1};
    /* YAML's empty value counts as no parent: it is left as {}. */
    bool had_parent = json_type(keys_follow(before, parent)) > JSON_NULL;
    if (edit_set(syntax, &text, keys, span_of("{\"k\":[\"v\"]}"), &err) < 0)
        require(span_equals(buf_view(&text), input));
    if (edit_remove(syntax, &text, keys, &err) < 0)
        return;
    require(edit_read(syntax, buf_view(&text), &after, &err) == 0);
    require(keys_follow(buf_view(&after), keys).ptr == NULL);
    require(was_there || !had_parent || span_equals(buf_view(&after), before));
    require(span_equals(json_get(buf_view(&after), "z"), json_get(before, "z")));
}

/* An edit in a list leaves the other items, and all around the list, as they were. */
static inline void edit_list(enum syntax syntax, struct span input, struct span before) {
    struct keys item = {.names = {"a", "b"}, .len = 2, .starts_with_list = true};
    struct keys neighbour = {.names = {"a", "z"}, .len = 2, .starts_with_list = true};
    struct keys member = keys_with(item, "c");
    struct span spelling = SPAN_NONE;
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf after = {0};
    buf_add_span(&text, input);
    require(edit_spelling(syntax, input, member, &spelling, NULL) == 0);
    if (spelling.ptr != NULL && edit_respell(syntax, &text, member, spelling, NULL) == 0)
        require(span_equals(buf_view(&text), input));
    if (keys_follow(before, item).ptr == NULL)
        edit_set(syntax, &text, item, span_of("{\"name\":\"b\"}"), NULL);
    edit_set(syntax, &text, member, span_of("[\"v\"]"), NULL);
    edit_set(syntax, &text, keys_with(keys_with(item, "e"), "K"), span_of("\"v\""), NULL);
    edit_remove(syntax, &text, member, NULL);
    bool is_removed = edit_remove(syntax, &text, item, NULL) == 0;
    require(edit_read(syntax, buf_view(&text), &after, NULL) == 0);
    require(!is_removed || keys_follow(buf_view(&after), item).ptr == NULL);
    require(span_equals(keys_follow(buf_view(&after), neighbour), keys_follow(before, neighbour)));
    require(span_equals(json_get(buf_view(&after), "z"), json_get(before, "z")));
}

static inline void edit_all(enum syntax syntax, struct span input) {
    struct error err;
    struct span value;
    AUTO_BUF struct buf json = {0};
    if (edit_read(syntax, input, &json, &err) < 0)
        return;
    require(json_parse(buf_view(&json), &value, &err) == 0 && json_type(value) == JSON_OBJECT);
    edit_at(syntax, input, value, (struct keys){.names = {"a", "b"}, .len = 2});
    edit_at(syntax, input, value, (struct keys){.names = {"a", "b", "c"}, .len = 3});
    if (syntax == SYNTAX_TOML || syntax == SYNTAX_YAML)
        edit_list(syntax, input, value);
}
