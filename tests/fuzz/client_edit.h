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
    bool had_parent = keys_follow(before, (struct keys){{"a", "b"}, keys.len - 1}).ptr != NULL;
    if (edit_set(syntax, &text, keys, span_of("{\"k\":[\"v\"]}"), &err) < 0)
        require(span_equals(buf_view(&text), input));
    if (edit_remove(syntax, &text, keys, &err) < 0)
        return;
    require(edit_read(syntax, buf_view(&text), &after, &err) == 0);
    require(keys_follow(buf_view(&after), keys).ptr == NULL);
    require(was_there || !had_parent || span_equals(buf_view(&after), before));
    require(span_equals(json_get(buf_view(&after), "z"), json_get(before, "z")));
}

static inline void edit_all(enum syntax syntax, struct span input) {
    struct error err;
    struct span value;
    AUTO_BUF struct buf json = {0};
    if (edit_read(syntax, input, &json, &err) < 0)
        return;
    require(json_parse(buf_view(&json), &value, &err) == 0 && json_type(value) == JSON_OBJECT);
    edit_at(syntax, input, value, (struct keys){{"a", "b"}, 2});
    edit_at(syntax, input, value, (struct keys){{"a", "b", "c"}, 3});
}
